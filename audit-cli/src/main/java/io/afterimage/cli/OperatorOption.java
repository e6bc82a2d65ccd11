package io.afterimage.cli;

import io.afterimage.AuditContext;
import java.util.Map;
import picocli.CommandLine.Option;

/** The {@code --as} option, which names the user that the command's entries and events record. */
final class OperatorOption {
  @Option(
      names = "--as",
      paramLabel = "NAME",
      description = "The user to put on record. Default: your login name.")
  private String name = System.getProperty("user.name");

  AuditContext.Scope open() {
    return open(Map.of());
  }

  AuditContext.Scope open(Map<String, String> tags) {
    AuditContext context = AuditContext.user(name);
    for (Map.Entry<String, String> tag : tags.entrySet()) {
      context = context.tag(tag.getKey(), tag.getValue());
    }
    return context.open();
  }
}
