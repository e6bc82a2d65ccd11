package io.afterimage.cli;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads a value for {@code undo --supply}. Whatever it reads is kept out of messages. */
final class ValueSource {
  private static final String LITERAL = "text:";
  private static final int MOST_BYTES = 16 << 20;

  private ValueSource() {}

  static @Nullable String read(Shell shell, String source) throws IOException {
    if (source.equals("null")) {
      return null;
    } else if (source.startsWith(LITERAL)) {
      return source.substring(LITERAL.length());
    } else if (source.startsWith("env:")) {
      String name = source.substring("env:".length());
      String value = shell.variable(name);
      if (value == null) {
        throw new IllegalArgumentException("The variable " + name + " is empty or not set.");
      }
      return value;
    } else if (source.startsWith("file:")) {
      return contentOf(Path.of(source.substring("file:".length())));
    }
    throw new IllegalArgumentException(
        "The last word of --supply says where the value is: file:PATH, env:NAME, text:VALUE or null.");
  }

  private static String contentOf(Path file) throws IOException {
    byte[] content;
    try (InputStream in = Files.newInputStream(file)) {
      content = in.readNBytes(MOST_BYTES + 1);
    }
    if (content.length > MOST_BYTES) {
      throw new IOException(file + " is larger than 16 MB.");
    }
    try {
      // Editors add a byte order mark and a last line break, which are no part of the value.
      return StandardCharsets.UTF_8
          .newDecoder()
          .decode(ByteBuffer.wrap(content))
          .toString()
          .replaceAll("\\A\\uFEFF|\\r?\\n\\z", "");
    } catch (CharacterCodingException e) {
      throw new IOException(
          file + " is not text in UTF-8. Write a binary value as \\x and hex digits.", e);
    }
  }
}
