package io.afterimage.spring;

import org.springframework.util.ClassUtils;

/** Tells which of the optional libraries the application has. */
final class Libraries {
  private Libraries() {}

  static boolean have(String className) {
    return ClassUtils.isPresent(className, Libraries.class.getClassLoader());
  }
}
