package io.afterimage.jdbc.support;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.util.Locale;
import java.util.regex.Pattern;

/** Reads the trail's JSON without the library's own decoder. */
public final class Json {
  private static final Pattern PLAIN_NAME = Pattern.compile("(?<=[{,])\"(\\w+)\":");
  private static final JsonMapper MAPPER =
      JsonMapper.builder(
              JsonFactory.builder()
                  .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                  .streamReadConstraints(
                      StreamReadConstraints.builder()
                          .maxNumberLength(Integer.MAX_VALUE)
                          .maxStringLength(Integer.MAX_VALUE)
                          .build())
                  .build())
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
          .build();

  private Json() {}

  /** Parses strictly and keeps numbers exact. Null stays null. */
  public static JsonNode parse(String json) {
    try {
      return json == null ? null : MAPPER.readTree(json);
    } catch (JsonProcessingException e) {
      throw new AssertionError("Not JSON: " + json, e);
    }
  }

  /**
   * Shortens JSON for comparison with a Java literal: plain names lose their quotes and their case,
   * and other double quotes become single. Order and white space stay. Null stays null.
   */
  public static String brief(String json) {
    if (parse(json) == null) {
      return null;
    }
    return PLAIN_NAME
        .matcher(json)
        .replaceAll(name -> name.group(1).toLowerCase(Locale.ROOT) + ":")
        .replace('"', '\'');
  }
}
