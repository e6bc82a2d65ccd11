package io.afterimage.jdbc.internal.dialect.mariadb.triggers;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.CaptureTrigger;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.mariadb.driver.TriggerContext;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.InformationSchema;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.InformationSchema.Row;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.MariaInstalledTriggers;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.ShowCreateTable;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.DefaultDatabase;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.LockTablesErrors;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.TrailObjectNames;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaEntrySql;
import io.afterimage.jdbc.internal.dialect.mariadb.values.MariaImageSql;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.CaptureTriggers;
import io.afterimage.jdbc.internal.spi.common.OutdatedTriggerPeriod;
import io.afterimage.jdbc.internal.spi.common.Supervisor;
import io.afterimage.jdbc.internal.spi.common.Transaction;
import io.afterimage.jdbc.internal.spi.optional.DirectWrites;
import io.afterimage.jdbc.internal.sql.SqlWork;
import io.afterimage.jdbc.internal.store.ShapeWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Generates and removes the capture triggers: one AFTER trigger each for INSERT, UPDATE and DELETE
 * on every audited table. A {@link KeylessSkippedRowCheck} may add a BEFORE UPDATE trigger.
 *
 * <p>A trigger names its table's columns, so DDL can make it outdated. Until it is regenerated, the
 * wrapper mutes the table's triggers and records the application's writes itself.
 */
public final class MariaTriggers implements CaptureTriggers {
  private static final Pattern SHAPE_IN_SIGNATURE = Pattern.compile("\\d+");
  private static final int OLD_KEY = 2;
  private static final String LEAVE = "LEAVE afterimage_row;";
  // The server prepares each statement that it reaches anew for every row, with all its
  // expressions.
  // So a direct write of the wrapper's reaches only one condition and the INSERT.
  private static final String BODY =
      """
      afterimage_row: BEGIN ${unchanged}
        IF ${byWrapper} = 0 OR LENGTH(${muted}) > 1${mayBeSkipped} THEN
          IF ${notMuted} = 0 THEN ${leave} END IF;
          ${hiddenColumns}${skipped}
          IF ${byWrapper} = 0 THEN ${context} END IF;
        END IF;
        ${insert}
      END;\s""";

  private final TrailNames names;
  private final MariaEntrySql entries;
  private final DefaultDatabase database;
  private final MariaInstalledTriggers installed;
  private final MariaDirectWrites directWrites;

  public MariaTriggers(
      TrailNames names,
      MariaEntrySql entries,
      DefaultDatabase database,
      MariaDirectWrites directWrites) {
    this.directWrites = directWrites;
    this.names = names;
    this.database = database;
    this.entries = entries;

    this.installed = new MariaInstalledTriggers(names);
  }

  @Override
  public List<String> installation(Connection connection, Catalog catalog, AuditedTable table)
      throws SQLException {
    Relation relation = table.relation();
    List<String> statements = new ArrayList<>();
    statements.add(ShapeWriter.storing(names, table.shape(), MariaText::literal, MariaText.NOW));
    List<Row> present = InformationSchema.TRIGGERS.read(connection, relation);
    Map<String, String> definitions = new LinkedHashMap<>();
    beforeUpdate(table)
        .ifPresent(it -> definitions.put(name(relation, MariaInstalledTriggers.BEFORE_SUFFIX), it));
    for (ChangeKind event : MariaInstalledTriggers.EVENTS) {
      definitions.put(name(relation, suffix(event)), definition(table, event, present));
    }
    Set<String> wanted = definitions.keySet();
    // This includes triggers that were copied along with the table, and do not write to this trail.
    List<String> installedNames =
        MariaInstalledTriggers.triggerNames(
            present.stream().filter(this::isCaptureTrigger).toList());
    // A renamed table takes its triggers along, so another table may have triggers with the wanted
    // names.
    statements.addAll(
        drop(relation, wanted.stream().filter(name -> !installedNames.contains(name)).toList()));
    statements.add(lock(relation));
    statements.addAll(
        drop(relation, installedNames.stream().filter(name -> !wanted.contains(name)).toList()));
    definitions.forEach(
        (name, definition) ->
            statements.addAll(entries.server().replaceTrigger(MariaText.quote(name), definition)));
    statements.add("UNLOCK TABLES");
    return database.withDefault(relation.schema(), statements);
  }

  private boolean isCaptureTrigger(Row trigger) {
    return installed.isCaptureTrigger(trigger.get("TRIGGER_NAME"));
  }

  // DDL is not transactional, so the lock keeps writers out until all triggers are replaced.
  private static String lock(Relation table) {
    return "LOCK TABLES " + MariaText.name(table) + " WRITE";
  }

  /**
   * Generates one trigger, which fires before the table's other AFTER triggers. In outline:
   *
   * <pre>
   * CREATE OR REPLACE TRIGGER afterimage_..._update AFTER UPDATE ON customer FOR EACH ROW
   * BEGIN IF FALSE THEN DO 'markers'; END IF;
   *   afterimage_row: BEGIN
   *     IF not a direct write of the wrapper's THEN
   *       leave if muted; check the columns; leave if the row was skipped; compute the context;
   *     END IF;
   *     INSERT INTO audit_log (...) VALUES (...);
   *   END;
   * END
   * </pre>
   */
  private String definition(AuditedTable table, ChangeKind event, List<Row> present) {
    Relation relation = table.relation();
    TrailObjectNames objects = new TrailObjectNames(names, relation.schema());
    String order =
        present.stream()
            .filter(row -> !isCaptureTrigger(row) && row.get("ACTION_TIMING").equals("AFTER"))
            .filter(row -> row.get("EVENT_MANIPULATION").equals(event.name()))
            .min(Comparator.comparingInt(row -> row.number("ACTION_ORDER")))
            .map(row -> " PRECEDES " + MariaText.quote(row.get("TRIGGER_NAME")))
            .orElse("");
    return definition(
        table,
        "AFTER " + event,
        order,
        table.records(event)
            ? Optional.of(body(new MariaEntrySql(entries.server(), objects), table, event))
            : Optional.empty());
  }

  private String definition(
      AuditedTable table, String timing, String order, Optional<String> body) {
    Relation relation = table.relation();
    TrailObjectNames objects = new TrailObjectNames(names, relation.schema());
    // The markers are inside a string, because the command-line client strips comments when it
    // restores a dump.
    return "%s ON %s FOR EACH ROW%s\nBEGIN IF FALSE THEN DO '%s'; END IF;\n%sEND"
        .formatted(
            timing,
            MariaText.quote(relation.name()),
            order,
            installed.markers(relation, table.layout(), table.signature()),
            body.map(it -> objects.skipInCopiedDatabase(names.id(TrailNames.ENTRIES), it))
                .orElse(""));
  }

  // It is created last, so it sees the values that the table's other BEFORE triggers have set.
  private Optional<String> beforeUpdate(AuditedTable table) {
    if (!entries.server().triggersSeeSkippedRows()
        || !table.records(ChangeKind.UPDATE)
        || ShowCreateTable.lookupKey(table.layout()).isPresent()) {
      return Optional.empty();
    }
    MariaEntrySql inTrigger =
        new MariaEntrySql(entries.server(), new TrailObjectNames(names, table.relation().schema()));
    KeylessSkippedRowCheck check = new KeylessSkippedRowCheck(table, inTrigger);
    String body =
        "IF %s THEN %s END IF; "
            .formatted(
                inTrigger.isNotMuted(table.relation()),
                check.before(inTrigger.triggerContext().isSetByWrapper() + " = 0"));
    return check.needsBeforeTrigger()
        ? Optional.of(definition(table, "BEFORE UPDATE", "", Optional.of(body)))
        : Optional.empty();
  }

  private static String ifSkipped(MariaEntrySql entries, AuditedTable table) {
    return ShowCreateTable.lookupKey(table.layout()).isEmpty()
        ? new KeylessSkippedRowCheck(table, entries).ifSkipped(LEAVE)
        : SkippedRowCheck.ifSkipped(table, entries.variable("skipped"), LEAVE);
  }

  private static String body(MariaEntrySql entries, AuditedTable table, ChangeKind event) {
    MariaImageSql before =
        event == ChangeKind.INSERT
            ? MariaImageSql.ABSENT
            : MariaImageSql.of(table.layout(), table, "OLD");
    MariaImageSql after =
        event == ChangeKind.DELETE
            ? MariaImageSql.ABSENT
            : MariaImageSql.of(table.layout(), table, "NEW");
    TriggerContext context = entries.triggerContext();
    boolean updates = event == ChangeKind.UPDATE;
    boolean seesSkipped = updates && entries.server().triggersSeeSkippedRows();
    List<String> columns = new ArrayList<>(MariaEntrySql.changeColumns(table, before, after));
    if (updates) {
      // This is far cheaper than encoding both keys to compare them.
      columns.set(
          OLD_KEY,
          "IF(%s, NULL, %s)"
              .formatted(SkippedRowCheck.sameAsOld(table.key(), "NEW"), before.key()));
    }
    String condition = MariaEntrySql.shouldRecord(table, before, after);
    return Sql.fill(
        BODY,
        Map.of(
            "unchanged",
                condition.equals("TRUE")
                    ? ""
                    : "IF (" + condition + ") IS NOT TRUE THEN " + LEAVE + " END IF;",
            "byWrapper", context.isSetByWrapper(),
            "muted", entries.variable("muted"),
            "mayBeSkipped", seesSkipped ? SkippedRowCheck.orMayBeSkippedWithoutIgnore(table) : "",
            "notMuted", entries.isNotMuted(table.relation()),
            "leave", LEAVE,
            "hiddenColumns", HiddenColumnCheck.of(table, entries),
            "skipped", seesSkipped ? ifSkipped(entries, table) : "",
            "context", context.compute(),
            "insert",
                "%sVALUES (%s,\n    %s);"
                    .formatted(
                        entries.insertAllColumns(),
                        entries.commonColumnsInTrigger(table),
                        String.join(",\n    ", columns))));
  }

  @Override
  public List<OutdatedTriggerPeriod> outdatedPeriods(
      Connection connection, Catalog catalog, AuditedTable table) throws SQLException {
    CaptureTrigger had = catalog.objects().requireCaptureTrigger(table.relation());
    Matcher shape = SHAPE_IN_SIGNATURE.matcher(had.signature());
    return had.sound() || !shape.lookingAt()
        ? List.of()
        : new OutdatedEntryFinder(entries.server(), names)
            .find(connection, table, Long.parseLong(shape.group())).stream().toList();
  }

  private String name(Relation table, String suffix) {
    return installed.prefix() + entries.tableHash(table) + suffix;
  }

  /** The end of the name of a trigger for this event. */
  static String suffix(ChangeKind event) {
    return "_" + event.name().toLowerCase(Locale.ROOT);
  }

  @Override
  public List<String> removal(Catalog catalog, List<Relation> relations) {
    List<String> statements = new ArrayList<>();
    for (Relation table : relations) {
      statements.add(lock(table));
      statements.addAll(drop(table, catalog.objects().requireCaptureTrigger(table).handles()));
      statements.add("UNLOCK TABLES");
    }
    return statements;
  }

  private static List<String> drop(Relation table, List<String> triggers) {
    return triggers.stream()
        .map(name -> "DROP TRIGGER IF EXISTS " + MariaText.name(table.schema(), name))
        .toList();
  }

  @Override
  public Optional<DirectWrites> directWrites() {
    return Optional.of(directWrites);
  }

  @Override
  public <T extends @Nullable Object> T runGuarded(
      Connection connection,
      Transaction transaction,
      Catalog catalog,
      List<Relation> relations,
      SqlWork<T> statement)
      throws SQLException {
    directWrites
        .check()
        .run(
            connection,
            transaction,
            catalog,
            relations,
            MariaInstalledTriggers.EVENTS,
            "",
            Supervisor.NONE);
    try {
      return statement.run();
    } catch (SQLException e) {
      throw e.getErrorCode() == MariaErrorCodes.TABLE_NOT_LOCKED
          ? LockTablesErrors.refusal(relations.get(0))
          : e;
    }
  }
}
