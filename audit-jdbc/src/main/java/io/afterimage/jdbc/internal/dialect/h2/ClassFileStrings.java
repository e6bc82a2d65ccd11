package io.afterimage.jdbc.internal.dialect.h2;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the string constants of a class and its superclasses, without loading any of them. */
final class ClassFileStrings {
  private static final int UTF8 = 1;
  private static final int LONG = 5;
  private static final int DOUBLE = 6;
  private static final int CLASS = 7;
  private static final int STRING = 8;
  // Marks the place of a variable in a concatenation.
  private static final String ARGUMENT = "\001";

  private ClassFileStrings() {}

  /** Returns none if there is no class of this name, or with a method of this name. */
  static List<String> of(ClassLoader loader, String classOrMethod) {
    String path = classOrMethod.strip().replace('.', '/');
    if (loader.getResource(path + ".class") == null) {
      path = path.substring(0, Math.max(0, path.lastIndexOf('/')));
    }
    List<String> strings = new ArrayList<>();
    while (path != null && !path.startsWith("java/")) {
      try (InputStream file = loader.getResourceAsStream(path + ".class")) {
        path =
            file == null ? null : read(new DataInputStream(new BufferedInputStream(file)), strings);
      } catch (IOException e) {
        throw new UncheckedIOException("Cannot read the class of " + classOrMethod, e);
      }
    }
    return strings;
  }

  /** Adds the strings of the constant pool, and returns the path of the superclass. */
  private static @Nullable String read(DataInputStream file, List<String> strings)
      throws IOException {
    file.skipNBytes(8);
    int size = file.readUnsignedShort();
    String[] texts = new String[size];
    int[] classNames = new int[size];
    List<Integer> constants = new ArrayList<>();
    for (int i = 1; i < size; i++) {
      int tag = file.readUnsignedByte();
      switch (tag) {
        case UTF8 -> texts[i] = file.readUTF();
        case CLASS -> classNames[i] = file.readUnsignedShort();
        case STRING -> constants.add(file.readUnsignedShort());
        default -> file.skipNBytes(length(tag));
      }
      i += tag == LONG || tag == DOUBLE ? 1 : 0;
    }
    constants.forEach(index -> strings.addAll(List.of(texts[index].split(ARGUMENT, -1))));
    // The access flags and the class itself.
    file.skipNBytes(4);
    return texts[classNames[file.readUnsignedShort()]];
  }

  /** The bytes after the tag of the other constants; see section 4.4 of the JVM specification. */
  private static int length(int tag) {
    return switch (tag) {
      case LONG, DOUBLE -> 8;
      case 15 -> 3;
      case 16, 19, 20 -> 2;
      default -> 4;
    };
  }
}
