package io.afterimage.jdbc.history;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.Verification;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.Sql;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import javax.sql.DataSource;

/** An audited database whose schema a test changes, and short forms of the answers about it. */
final class Migrated {
  final Database db;
  final DataSource audited;
  final AuditHistory history;

  Migrated(Database db, String yaml) throws SQLException {
    this.db = db;
    this.audited = db.wrap(yaml);
    this.history = AuditHistory.of(audited);
  }

  // The tests' servers share this machine's clock.
  static Moment now() {
    return Moment.at(Instant.now());
  }

  /** Runs the statements through the wrapper, and returns the latest transaction of the trail. */
  long run(String... statements) throws SQLException {
    Sql.execute(audited, statements);
    return Long.parseLong(db.value("select coalesce(max(tx_id), 0) from audit_log"));
  }

  Verification verify() throws SQLException {
    return AuditIntegrity.of(audited).verify();
  }

  List<String> findings() throws SQLException {
    return verify().findings().stream()
        .map(it -> (it.table().replaceFirst(".*\\.", "") + it.key() + it.columns()))
        .map(it -> it.toLowerCase(Locale.ROOT))
        .toList();
  }

  List<String> rows(String table, Moment moment) throws SQLException {
    return history.tableAsOf(table, moment).stream().map(Migrated::text).sorted().toList();
  }

  String row(Moment moment, String table, Object... key) throws SQLException {
    return history.row(table, key).asOf(moment).map(Migrated::text).orElse("none");
  }

  private static String text(Map<String, Object> row) {
    return row.entrySet().stream()
        .map(column -> column.getKey().toLowerCase(Locale.ROOT) + "=" + column.getValue())
        .collect(Collectors.joining(" "));
  }

  void assertRefused(Undo undo, String reason) {
    assertThatThrownBy(undo::apply)
        .isInstanceOf(UndoRefusedException.class)
        .hasMessageContaining(reason);
  }
}
