package io.afterimage.cli;

import io.afterimage.AuditEntry;
import java.util.Objects;

/** What listings show of an entry, where that is more than one of its fields. */
final class EntryText {
  private EntryText() {}

  static String table(AuditEntry entry) {
    return entry.tableSchema() + "." + entry.tableName();
  }

  static String user(AuditEntry entry) {
    return Objects.requireNonNullElse(entry.appUser(), entry.dbUser());
  }
}
