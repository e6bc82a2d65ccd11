package io.afterimage.internal.config;

import io.afterimage.AuditConfigException;

/** Gives every configuration error the same form: where, then what. */
final class Mistake {
  private Mistake() {}

  static AuditConfigException at(String location, String problem) {
    return new AuditConfigException(location + ": " + problem);
  }
}
