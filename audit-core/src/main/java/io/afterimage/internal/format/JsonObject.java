package io.afterimage.internal.format;

import io.afterimage.internal.Json;
import org.jspecify.annotations.Nullable;

/** Builds a JSON object on one printable line. */
final class JsonObject {
  private final StringBuilder json = new StringBuilder("{");

  /** Adds a string, a number, a boolean, a map of them, or null. */
  JsonObject value(String name, @Nullable Object value) {
    name(name);
    appendPrintable(Json.write(value));
    return this;
  }

  /** Adds 64 bits as a string, since JavaScript rounds numbers beyond 53. */
  JsonObject id(String name, @Nullable Long id) {
    return value(name, id == null ? null : id.toString());
  }

  JsonObject object(String name, JsonObject object) {
    name(name);
    json.append(object.finish());
    return this;
  }

  JsonObject image(String name, @Nullable String image) {
    if (image == null) {
      return value(name, null);
    }
    name(name);
    StringBuilder compact = new StringBuilder("{");
    Json.walk(image, (token, text) -> Json.append(compact, token, text));
    appendPrintable(compact.append('}').toString());
    return this;
  }

  String finish() {
    return json + "}";
  }

  private void name(String name) {
    if (json.length() > 1) {
      json.append(',');
    }
    appendPrintable(Json.quote(name));
    json.append(':');
  }

  /** In compact JSON only strings can hold such characters, so an escape is always valid. */
  private void appendPrintable(String compact) {
    for (int i = 0; i < compact.length(); ) {
      int c = compact.codePointAt(i);
      i += Character.charCount(c);
      if (Characters.isUnprintable(c)) {
        Characters.escape(c, json);
      } else {
        json.appendCodePoint(c);
      }
    }
  }
}
