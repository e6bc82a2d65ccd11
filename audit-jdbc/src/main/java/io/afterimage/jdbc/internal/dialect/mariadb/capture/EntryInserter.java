package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.MariaContextVariables;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.TrackedEntries;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MysqlServer;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaEntrySql;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.common.EntryContext;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Inserts the entries of a write that has just run. Their images either have passed through Java,
 * or are selected on the server.
 */
final class EntryInserter {
  // Holds the application's value while AUTO_INCREMENT gives the entries their ids.
  private static final String LAST_INSERT_ID = "@afterimage_last_insert_id";

  private final CaptureExecution run;
  private final MariaEntrySql entries;
  // The values of the first MariaEntrySql.COLUMNS, which all entries share.
  private final List<@Nullable Object> shared;
  private final Map<Relation, List<String>> tableColumns = new HashMap<>();
  private final MultiRowInsert values;

  /** {@code transactionId} is an expression that the first INSERT will evaluate. */
  EntryInserter(CaptureExecution run, Sql transactionId) {
    this.run = run;
    this.entries = run.services().entries();
    this.values =
        new MultiRowInsert(MariaEntrySql.COLUMNS, rows -> insert(Sql.of(insertInto(), rows)));
    EntryContext context = run.execution().entryContext();
    // A missing user or name is taken as the application may have set it in SQL.
    this.shared =
        Arrays.asList(
            generatesIds()
                ? "NULLIF(0 * (" + LAST_INSERT_ID + " := LAST_INSERT_ID()), 0)"
                : entries.nextId(),
            context.user() == null
                ? MariaContextVariables.OWN_USER
                : MariaText.utf8(context.user()),
            context.transactionName() == null
                ? MariaContextVariables.OWN_NAME
                : MariaText.utf8(context.transactionName()),
            MariaText.utf8(context.tags()),
            context.job() == null ? null : EntryContext.Field.JOB,
            transactionId,
            MariaText.NOW,
            entries.databaseUser());
  }

  /**
   * Adds an entry with these {@link MariaEntrySql#changeColumns}. Call {@link #flush} after the
   * last.
   */
  void add(Execution writer, AuditedTable table, List<byte @Nullable []> change)
      throws SQLException {
    List<@Nullable Object> row = new ArrayList<>(MariaEntrySql.COLUMNS.size());
    row.addAll(shared);
    row.add(new Sql.Value(writer.entryContext().statement()));
    row.addAll(tableColumns.computeIfAbsent(table.relation(), it -> entries.tableColumns(table)));
    row.addAll(change);
    values.add(row);
  }

  void flush() throws SQLException {
    values.flush();
  }

  /** Inserts an entry for each row that {@link MariaEntrySql#selectChanges} selects. */
  void insertSelected(AuditedTable table, String changes) throws SQLException {
    List<Object> columns = new ArrayList<>();
    shared.forEach(value -> columns.add(MultiRowInsert.sql(value)));
    columns.add(EntryContext.Field.STATEMENT);
    columns.addAll(entries.tableColumns(table));
    columns.add(changes);
    insertAllColumns(Sql.join(", ", columns));
  }

  /** Moves the {@link PendingEntries} to the audit table, in their order. */
  void insertPending() throws SQLException {
    List<@Nullable Object> columns = new ArrayList<>(MariaEntrySql.COLUMNS);
    columns.set(0, shared.get(0));
    insertAllColumns(
        Sql.of(
            Sql.join(", ", columns.stream().map(MultiRowInsert::sql).toList()),
            " FROM " + PendingEntries.table(entries) + " ORDER BY afterimage_row FOR SHARE"));
  }

  private void insertAllColumns(Sql selected) throws SQLException {
    String names = String.join(", ", MariaEntrySql.COLUMNS);
    insert(Sql.of(insertInto() + " (" + names + ") SELECT ", selected));
  }

  private String insertInto() {
    return run.entriesPending()
        ? "INSERT INTO " + PendingEntries.table(entries)
        : entries.insertInto();
  }

  private boolean generatesIds() {
    return entries.server() instanceof MysqlServer;
  }

  private void insert(Sql insert) throws SQLException {
    TrackedEntries tracked = run.services().sessions().of(run.connection()).trackedEntries;
    try {
      if (generatesIds()) {
        insertWithGeneratedIds(insert, tracked);
      } else if (tracked == null) {
        run.update(insert);
      } else {
        run.track(Sql.of(insert, " RETURNING " + TrackedEntries.COLUMNS), tracked);
      }
    } catch (SQLException e) {
      if (e.getErrorCode() == MariaErrorCodes.OUT_OF_RANGE
          || !(String.valueOf(e.getSQLState()).matches("2[23].*")
              || e.getErrorCode() == MariaErrorCodes.WRONG_VALUE)) {
        throw e;
      }
      // The server's message may contain row values, so it is neither repeated nor kept as the
      // cause.
      throw new SQLException(
          "Could not write to the trail %s, so the change was undone. %s's error code is %s."
              .formatted(entries.trail(), entries.server().name(), e.getErrorCode()),
          e.getSQLState(),
          e.getErrorCode());
    }
  }

  private void insertWithGeneratedIds(Sql insert, @Nullable TrackedEntries tracked)
      throws SQLException {
    long count = run.update(insert);
    if (count == 0 || run.entriesPending()) {
      return;
    } else if (tracked != null) {
      // The limit ends the scan at the last of them, so that it locks no gap for later entries.
      run.track(
          Sql.of(
              "SELECT %s FROM %s FORCE INDEX (PRIMARY) WHERE id >= LAST_INSERT_ID() AND tx_id = %s ORDER BY id LIMIT %s%s"
                  .formatted(
                      TrackedEntries.COLUMNS,
                      entries.trail(),
                      entries.transactionId().variable(),
                      count,
                      entries.server().forShareSkipLocked())),
          tracked);
    }
    Jdbc.execute(run.connection(), "DO LAST_INSERT_ID(" + LAST_INSERT_ID + ")");
  }
}
