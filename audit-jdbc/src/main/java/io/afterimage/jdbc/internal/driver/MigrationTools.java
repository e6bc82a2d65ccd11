package io.afterimage.jdbc.internal.driver;

import java.util.List;

/**
 * Tells a migration from the application. They share a pool and its connections, so only the call
 * stack shows the difference.
 */
final class MigrationTools {
  private static final List<String> PACKAGES =
      List.of(
          "liquibase.",
          "org.flywaydb.",
          "org.hibernate.tool.schema.",
          "org.springframework.jdbc.datasource.init.");

  private MigrationTools() {}

  /** This takes microseconds, which is too slow for every statement. */
  static boolean areCalling() {
    return StackWalker.getInstance().walk(frames -> frames.anyMatch(MigrationTools::isOfTool));
  }

  private static boolean isOfTool(StackWalker.StackFrame frame) {
    return PACKAGES.stream().anyMatch(frame.getClassName()::startsWith);
  }
}
