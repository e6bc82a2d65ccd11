package io.afterimage.internal.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.afterimage.AuditConfigException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A file's characters, and the faults in them that an editor does not show. */
record YamlText(String text) {
  private static final int MAX_BYTES = 1024 * 1024;
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cntrl}&&[^\\t\\r\\n]]");

  static YamlText read(InputStream yaml, String source) throws IOException {
    YamlText file = new YamlText(decode(yaml, source));
    Matcher control = CONTROL.matcher(file.text);
    if (control.find()) {
      throw Mistake.at(
          source + ", line " + file.lineAt(control.start()),
          "there is a control character, U+%04X. Remove it, and save the file as UTF-8."
              .formatted((int) file.text.charAt(control.start())));
    }
    return file;
  }

  private static String decode(InputStream yaml, String source) throws IOException {
    byte[] bytes = yaml.readNBytes(MAX_BYTES + 1);
    if (bytes.length > MAX_BYTES) {
      throw Mistake.at(source, "a configuration can be at most 1 MB.");
    }
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException e) {
      throw new AuditConfigException(source + ": the text is not UTF-8. Save it as UTF-8.", e);
    }
  }

  /** Points to any no-break space, which looks like a space and which YAML takes for a letter. */
  AuditConfigException explain(AuditConfigException mistake) {
    int noBreak = text.indexOf('\u00a0');
    return noBreak < 0
        ? mistake
        : new AuditConfigException(
            mistake.getMessage() + " Line " + lineAt(noBreak) + " has a no-break space.", mistake);
  }

  private long lineAt(int index) {
    return text.substring(0, index + 1).lines().count();
  }
}
