package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.catalog.Code;
import java.util.ArrayList;
import java.util.List;
import org.h2.engine.SessionLocal;
import org.h2.schema.FunctionAlias;
import org.h2.schema.Schema;
import org.h2.schema.TriggerObject;
import org.jspecify.annotations.Nullable;

/**
 * The code of triggers and aliases, as far as it can be read: the string constants of its source or
 * of its class file. Code that is not at hand has none. An absent source or class is given as "".
 */
final class JavaCode {
  private final @Nullable SessionLocal embedded;
  private final @Nullable ClassLoader loader = Thread.currentThread().getContextClassLoader();

  JavaCode(@Nullable SessionLocal embedded) {
    this.embedded = embedded;
  }

  Code ofTrigger(String schemaName, String name, String className) {
    // The catalog's views never show a trigger's source.
    Schema schema = schema(schemaName);
    TriggerObject trigger = schema == null ? null : schema.findTrigger(name);
    return of(trigger == null ? null : trigger.getTriggerSource(), className);
  }

  /** {@code externalName} is that of a class or of one of its methods. */
  Code ofRoutine(String schemaName, String name, String shownSource, String externalName) {
    // They show an alias's source only to an administrator.
    Schema schema = schema(schemaName);
    FunctionAlias alias = schema == null ? null : schema.findFunction(name);
    return of(alias == null ? shownSource : alias.getSource(), externalName.split("\\(", -1)[0]);
  }

  private @Nullable Schema schema(String name) {
    return embedded == null ? null : embedded.getDatabase().findSchema(name);
  }

  private Code of(@Nullable String source, String member) {
    ClassLoader classes = loader != null ? loader : JavaCode.class.getClassLoader();
    return Code.strings(
        () ->
            source != null && !source.isEmpty()
                ? stringsOfSource(source)
                : ClassFileStrings.of(classes, member),
        H2Driver.SYNTAX);
  }

  /** Literals that only {@code +} separates are one string, as they are in a class file. */
  private static List<String> stringsOfSource(String source) {
    List<String> strings = new ArrayList<>();
    int lastEnd = -1;
    for (int at = 0; at < source.length(); at++) {
      char first = source.charAt(at);
      if (source.startsWith("//", at) || source.startsWith("/*", at)) {
        int end = source.indexOf(source.charAt(at + 1) == '/' ? "\n" : "*/", at + 2);
        at = end < 0 ? source.length() : end;
      } else if (first == '"' || first == '\'') {
        String quote = source.startsWith("\"\"\"", at) ? "\"\"\"" : String.valueOf(first);
        boolean continued = lastEnd >= 0 && source.substring(lastEnd, at).strip().equals("+");
        StringBuilder text = new StringBuilder(continued ? strings.remove(strings.size() - 1) : "");
        lastEnd = Math.min(source.length(), readLiteral(source, at + quote.length(), quote, text));
        strings.add(text.toString());
        at = lastEnd - 1;
      }
    }
    return strings;
  }

  /** Returns the index after the closing quote. */
  private static int readLiteral(String source, int start, String quote, StringBuilder text) {
    int at = start;
    for (; at < source.length() && !source.startsWith(quote, at); at++) {
      char c = source.charAt(at);
      if (c == '\\' && at + 1 < source.length()) {
        c = source.charAt(++at);
        c = Character.isLetter(c) ? '\n' : c;
      }
      text.append(c);
    }
    return at + quote.length();
  }
}
