package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.postgres.recording.OldAndNewRow;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgEntrySql;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.KeyCondition;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner.AuditedWrite;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites the application's statement so that it also inserts its entries. An instance is used
 * once.
 *
 * <p>Where the application expects only a count or the keys of one inserted row, and every row gets
 * an entry, the write moves into a WITH query (see {@link WriteWithEntries}):
 *
 * <pre>{@code
 * WITH afterimage_write AS (UPDATE item SET ... RETURNING <old image>, <new image>, ...)
 * INSERT INTO audit_log (...) SELECT ... FROM afterimage_write
 * }</pre>
 *
 * <p>Otherwise a function inserts each entry, from a column that is hidden from the application:
 *
 * <pre>{@code
 * UPDATE item SET ... RETURNING id, audit_log_record(...) AS afterimage_recorded
 * }</pre>
 */
final class WriteRewriter {
  /** What the rewritten statement returns. */
  enum ResultKind {
    /** The application's update count. */
    COUNT,
    /** The application's result set. */
    ROWS,
    /** Rows that are the application's generated keys. */
    KEYS,
    /** One row that holds the update count. */
    COUNT_AS_ROW,
    /** Rows whose number is the update count. */
    ROWS_AS_COUNT
  }

  /**
   * A rewritten statement.
   *
   * @param sql the text for any execution
   * @param adaptable the source of shorter texts for particular executions, if the form has them
   */
  record Rewritten(
      Sql sql, ResultKind resultKind, int hiddenColumns, Optional<WriteWithEntries> adaptable) {}

  private final PgCaptureSupport support;
  private final Catalog catalog;
  private final Command command;
  private final CascadeSql cascades;
  private final List<Object> context;
  private final SqlEditor editor;
  private final String mainQueryName;
  private final String seedsColumn;
  private final List<String> writesWithCascade = new ArrayList<>();
  private final List<String> writesWithoutCascade = new ArrayList<>();
  private int writeCount;
  private boolean hasWith;

  WriteRewriter(
      PgCaptureSupport support,
      Catalog catalog,
      Command command,
      CascadeSql cascades,
      List<Object> context) {
    this.support = support;
    this.catalog = catalog;
    this.command = command;
    this.cascades = cascades;
    this.context = context;
    this.editor = new SqlEditor(command.span());
    this.hasWith = !command.prefix().isEmpty();
    this.mainQueryName = unusedName("afterimage_write");
    this.seedsColumn = unusedName("afterimage_seeds");
  }

  /** Extends the name until it does not occur in the application's statement. */
  private String unusedName(String name) {
    String text = command.span().text().toLowerCase(Locale.ROOT);
    String unused = name;
    while (text.contains(unused)) {
      unused += "_";
    }
    return unused;
  }

  /**
   * Rewrites all writes of the statement. {@code forBatch} avoids a form that ends in SELECT, which
   * a batch cannot run.
   */
  Rewritten rewrite(List<AuditedWrite> targets, KeyRequest keys, boolean forBatch) throws Refusal {
    AuditedWrite main = null;
    for (AuditedWrite target : targets) {
      if (target.write().head().container() instanceof Write.CommonTable table) {
        rewriteCommonTable(target, table);
      } else {
        main = target;
      }
    }
    GeneratedKeySql keySql = new GeneratedKeySql(support, keys);
    Sql keyList = keySql.returningList(catalog, command, main);
    ResultKind resultKind = command.returnsRows() ? ResultKind.ROWS : ResultKind.COUNT;
    if (keys.wanted() && (keyList != null || command.main().has("RETURNING"))) {
      resultKind = ResultKind.KEYS;
    }
    if (main != null && hasEntryForEachRow(main) && !command.main().has("RETURNING")) {
      if (keyList == null) {
        return rewriteAsInsert(main, List.of());
      }
      // The form that returns keys inserts the entries last, so no trigger may write others before.
      List<String> names = keySql.names(catalog, main);
      if (!forBatch
          && !names.isEmpty()
          && insertsOneRow(main.write())
          && catalog.objects().triggersOf(main.relation()).isEmpty()) {
        return rewriteAsInsert(main, names);
      }
    }
    if (main != null) {
      TokenSpan returningList = ReturningColumnNames.list(main.write());
      return rewriteMain(
          main, returningList.isEmpty() ? keyList : Sql.of(returningList), resultKind, forBatch);
    }
    addChildLocking(command.main().start());
    if (keyList != null) {
      editor.replace(command.main().end(), "RETURNING ", keyList);
    }
    return result(resultKind, 0);
  }

  private Rewritten rewriteMain(
      AuditedWrite target,
      @Nullable Sql applicationColumns,
      ResultKind resultKind,
      boolean forBatch)
      throws Refusal {
    TokenSpan start = command.main().start();
    TokenSpan end = command.main().end();
    boolean hasRule = hasRule(target);
    if (target.cascade().isEmpty() && (applicationColumns != null || forBatch || hasRule)) {
      addChildLocking(start);
      return result(
          applicationColumns == null ? ResultKind.ROWS_AS_COUNT : resultKind,
          addReturningColumns(target, applicationColumns));
    } else if (hasRule) {
      throw new Refusal(
          target.subject(),
          "it has a rule, and the write sets off a cascade",
          "Change the child rows first");
    }
    editor.replace(start, withOrComma(), mainQueryName, " AS (");
    int hidden = addReturningColumns(target, applicationColumns);
    (target.cascade().isEmpty() ? writesWithoutCascade : writesWithCascade).add(mainQueryName);
    editor.replace(end, ")");
    addChildLocking(end);
    editor.replace(
        end,
        applicationColumns == null ? "SELECT pg_catalog.count(*) FROM " : "SELECT * FROM ",
        mainQueryName);
    return result(applicationColumns == null ? ResultKind.COUNT_AS_ROW : resultKind, hidden);
  }

  // A table with rules cannot be written inside WITH.
  private boolean hasRule(AuditedWrite target) {
    return catalog.objects().triggersOf(target.relation()).stream()
        .anyMatch(
            t ->
                t.kind() == Trigger.Kind.RULE
                    && !Collections.disjoint(t.events(), target.write().changes()));
  }

  private boolean hasEntryForEachRow(AuditedWrite target) {
    AuditedTable table = target.table();
    return table != null
        && target.cascade().isEmpty()
        && cascades.isEmpty()
        && new ChildTableEntries(support, catalog, target).isEmpty()
        && !hasRule(target)
        && !table.skipUnchanged()
        && target.write().changes().stream().allMatch(table::records);
  }

  private boolean insertsOneRow(Write write) {
    return write instanceof Write.Insert
        && !command.span().mentions("SELECT", "TABLE", "WITH")
        && command.main().items().size() == 1;
  }

  /** Without keys, the update count of the INSERT is the one that the application expects. */
  Rewritten rewriteAsInsert(AuditedWrite target, List<String> keys) throws Refusal {
    AuditedTable table = Objects.requireNonNull(target.table());
    Write write = target.write();
    ReturningClause returning = returningClause(target);
    List<Sql> columns = new ArrayList<>();
    keys.forEach(key -> columns.add(Sql.of(Sql.quote(key), " AS key" + columns.size())));
    Set<String> returned = new HashSet<>();
    List<Sql> values = returning.changeValues(table, !returning.keepsKey(table));
    for (int i = 0; i < values.size(); i++) {
      if (!values.get(i).equals(OldAndNewRow.ABSENT)) {
        String name = PgEntrySql.CHANGE_COLUMNS.get(i);
        columns.add(Sql.of(values.get(i), " AS ", name));
        returned.add(name);
      }
    }
    editor.replace(command.main().start(), withOrComma(), mainQueryName, " AS (");
    returning.replaceWith(columns);
    editor.replace(command.main().end(), ")");
    WriteWithEntries form =
        new WriteWithEntries(
            support,
            command,
            editor.toSql(),
            mainQueryName,
            table,
            returning.guard(),
            write.changes(),
            returned,
            keys,
            insertsOneRow(write) || KeyCondition.fixes(write, table.layout().primaryKey()));
    return new Rewritten(
        form.general(context),
        keys.isEmpty() ? ResultKind.COUNT : ResultKind.KEYS,
        0,
        Optional.of(form));
  }

  /**
   * Rewrites a write inside WITH. It gets a new name, and its old name goes to a query that selects
   * only the application's columns.
   */
  private void rewriteCommonTable(AuditedWrite target, Write.CommonTable table) throws Refusal {
    String name = mainQueryName + "_" + writeCount;
    TokenSpan returningList = ReturningColumnNames.list(target.write());
    TokenSpan declaration = table.whole().slice(0, table.whole().find("AS"));
    editor.replace(declaration, name);
    addReturningColumns(target, returningList.isEmpty() ? null : Sql.of(returningList));
    (target.cascade().isEmpty() ? writesWithoutCascade : writesWithCascade).add(name);
    if (!returningList.isEmpty()) {
      List<String> places = new ArrayList<>();
      List<String> columns = new ArrayList<>();
      for (String column : ReturningColumnNames.of(target, catalog.layout(target.relation()))) {
        places.add("c" + places.size());
        columns.add("c" + columns.size() + " AS " + Sql.quote(column));
      }
      String query =
          "SELECT %s FROM %s AS r (%s)"
              .formatted(String.join(", ", columns), name, String.join(", ", places));
      editor.replace(table.whole().end(), ", ", declaration, " AS (", query, ")");
    } else {
      // The old name must still hide a table of that name, and still be an error to read. So it
      // names a write without RETURNING.
      String nothing =
          "INSERT INTO " + support.entries().auditTable() + " (id) SELECT 0 WHERE false";
      editor.replace(table.whole().end(), ", ", declaration, " AS (", nothing, ")");
    }
  }

  /**
   * Gives the write a RETURNING list of the application's columns followed by the library's, and
   * returns the number of the latter.
   */
  private int addReturningColumns(AuditedWrite target, @Nullable Sql applicationColumns)
      throws Refusal {
    ReturningClause returning = returningClause(target);
    List<Sql> columns = new ArrayList<>();
    if (!target.cascade().isEmpty()) {
      columns.add(Sql.of(cascades.seeds(target.cascade(), returning.rows()), " AS ", seedsColumn));
    }
    columns.add(Sql.of(returning.recordCall(), " AS afterimage_recorded"));
    int hidden = columns.size();
    if (applicationColumns != null) {
      columns.add(0, applicationColumns);
    }
    returning.replaceWith(columns);
    return hidden;
  }

  private ReturningClause returningClause(AuditedWrite target) {
    return new ReturningClause(
        support, catalog, target, new StatementVariables(writeCount++), context, editor);
  }

  private void addChildLocking(TokenSpan place) {
    if (!cascades.isEmpty()) {
      // Counting the rows of the other writes makes them finish before the child rows are locked.
      String seeds =
          Stream.concat(
                  writesWithCascade.stream()
                      .map(name -> "SELECT pg_catalog.unnest(" + seedsColumn + ") FROM " + name),
                  writesWithoutCascade.stream()
                      .map(
                          name ->
                              "SELECT NULL FROM (SELECT pg_catalog.count(*) FROM "
                                  + name
                                  + " OFFSET 0) done"))
              .collect(Collectors.joining(" UNION ALL "));
      editor.replace(place, withOrComma(), cascades.lockChildren(seeds));
    }
  }

  private String withOrComma() {
    String introduction = hasWith ? ", " : "WITH ";
    hasWith = true;
    return introduction;
  }

  private Rewritten result(ResultKind resultKind, int hiddenColumns) {
    return new Rewritten(
        command.withComments(editor.toSql()), resultKind, hiddenColumns, Optional.empty());
  }
}
