package io.afterimage;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.api.Named.named;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.afterimage.internal.Settings;
import java.io.ByteArrayInputStream;
import java.nio.charset.Charset;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** audit.yml as editors save it gives the same settings, or a message that names the cause. */
class SavedConfigTest {
  private static final String BOM = "\uFEFF";
  private static final String FILE =
      """
      # What we audit
      capture: trigger
      tables:
        bücher:
          operations: [insert]
          skip-unchanged: true
          mask:
            - pin
      """;

  static Stream<Named<String>> harmless() {
    return Stream.of(
        named("a BOM", BOM + FILE),
        named("CRLF", FILE.replace("\n", "\r\n")),
        named("CR", FILE.replace("\n", "\r")),
        named("mixed line ends", FILE.replace(":\n", ":\r\n")),
        named("no final line end", FILE.strip()),
        named("trailing spaces", FILE.replace("\n", "  \n")),
        named(
            "values in capitals", FILE.replace("trigger", "Trigger").replace("insert", "INSERT")));
  }

  @ParameterizedTest
  @MethodSource("harmless")
  void givesTheSameSettingsAndLines(String saved) {
    Settings settings = read(saved, UTF_8);

    assertThat(settings).isEqualTo(read(FILE, UTF_8));
    assertThat(settings.tables().get(0).mask().get(0).location()).endsWith("line 8");
  }

  static Stream<Arguments> refused() {
    return Stream.of(
        arguments(BOM + FILE, UTF_16LE, "not UTF-8"),
        arguments(FILE, UTF_16, "not UTF-8"),
        arguments(FILE.replace("ü", "u"), UTF_16LE, "line 1: .*save the file as UTF-8"),
        arguments(FILE + "\u001a", UTF_8, "line 9: .*control character"),
        arguments(FILE.replace("tables:", "tables:\u00a0"), UTF_8, "Line 3 has a no-break space"),
        arguments(FILE.replace("pin", "“*_secret”"), UTF_8, "line 8: .*U\\+201C"),
        arguments(FILE.replace("pin", "\u00a0api_*"), UTF_8, "line 8: .*U\\+00A0"),
        arguments(FILE.replace("pin", "pin\u200b?"), UTF_8, "line 8: .*U\\+200B"),
        arguments(FILE.replace("- pin", "-api_*"), UTF_8, "space after a list's dash"),
        arguments(FILE + "subscriptions: false", UTF_8, "line 9: .*takes names"),
        arguments(FILE, Charset.forName("windows-1252"), "not UTF-8"),
        arguments(FILE.replace("  ", "\t"), UTF_8, "line 4: .*TAB"),
        arguments(FILE.replace("capture: ", "capture:\t"), UTF_8, "line 2: .*TAB"),
        arguments(FILE.replace("tables", "Tables"), UTF_8, "line 3: .*Did you mean \"tables\""),
        arguments(FILE.replace("mask", "MASK"), UTF_8, "line 7: .*Did you mean \"mask\""));
  }

  @ParameterizedTest(name = "{1}: {2}")
  @MethodSource("refused")
  void namesTheCause(String saved, Charset encoding, String cause) {
    assertThatExceptionOfType(AuditConfigException.class)
        .isThrownBy(() -> read(saved, encoding))
        .withMessageMatching(".*" + cause + ".*");
  }

  @Test
  void anAccentMatchesInEitherOfItsForms() {
    Settings settings = read(FILE.replace("pin", "schlu\u0308ssel_*"), UTF_8);

    assertThat(settings.tables().get(0).mask().get(0).matches("SCHLÜSSEL_1")).isTrue();
  }

  private static Settings read(String yaml, Charset encoding) {
    return Settings.of(AuditConfig.fromYaml(new ByteArrayInputStream(yaml.getBytes(encoding))));
  }
}
