package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.postgres.recording.OldAndNewRow;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.scan.Write.Assignment;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import java.util.Collections;
import java.util.Comparator;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Gives RETURNING the old row before PostgreSQL 18, where it sees only the new one. The statement
 * saves the old values in {@link StatementVariables}, and RETURNING reads them back:
 *
 * <pre>{@code
 * UPDATE item SET ... WHERE (id = ?)
 *   AND num_nulls(set_config('afterimage.write0_value0', <old image>, true)) = 0
 * RETURNING current_setting('afterimage.write0_value0', true), ...
 * }</pre>
 *
 * <p>The saving expression goes where the server evaluates it last before it writes the row, and
 * again if it had to wait for another writer.
 */
final class SavedOldRow implements OldAndNewRow {
  private static final Set<String> TEXT_TYPES = Set.of("text", "varchar", "bpchar", "name");

  private static final Set<String> PLAIN_TYPES =
      Set.of(
          "int2",
          "int4",
          "int8",
          "numeric",
          "float4",
          "float8",
          "bool",
          "uuid",
          "bytea",
          "date",
          "timestamp",
          "timestamptz");

  private final PgCaptureSupport support;
  private final Catalog catalog;
  private final CapturePlanner.AuditedWrite target;
  private final Write write;
  private final String row;
  private final StatementVariables variables;
  // RETURNING tells an upsert's update from its insert by xmax, which a partitioned table does not
  // offer. There, DO UPDATE sets a variable to the statement's id.
  private final boolean flagsUpdates;
  private final Sql statementId;

  /** Takes as {@code statement} an expression for an id that is unique to this execution. */
  SavedOldRow(
      PgCaptureSupport support,
      Catalog catalog,
      CapturePlanner.AuditedWrite target,
      StatementVariables variables,
      Object statement) {
    this.support = support;
    this.catalog = catalog;
    this.target = target;
    this.write = target.write();
    this.row = write.head().rowName();
    this.variables = variables;
    this.flagsUpdates =
        write instanceof Write.Insert && target.relation().kind() == Relation.Kind.PARTITIONED;
    this.statementId = Sql.of(statement, "::pg_catalog.text");
  }

  @Override
  public Sql before(UnaryOperator<String> expression) {
    String saved = save(expression.apply(row));
    if (write instanceof Write.Update) {
      return Sql.of(saved);
    }
    Sql hadRow =
        write instanceof Write.Insert
            ? wasUpdated()
            : Sql.of("merge_action()", PgText.NOT_EQUALS, "'INSERT'");
    return Sql.of("CASE WHEN ", hadRow, " THEN ", saved, " END");
  }

  @Override
  public Sql after(UnaryOperator<String> expression) {
    return write instanceof Write.Merge
        ? Sql.of(
            "CASE WHEN merge_action()",
            PgText.NOT_EQUALS,
            "'DELETE' THEN ",
            expression.apply(row),
            " END")
        : Sql.of(expression.apply(row));
  }

  /** Saves a text expression on the old row, and returns the expression that reads it back. */
  String save(String value) {
    return variables.add("(" + value + ")::pg_catalog.text");
  }

  private Sql wasUpdated() {
    if (!flagsUpdates) {
      return Sql.of(row, ".xmax", PgText.NOT_EQUALS, "'0'");
    }
    Sql flagged = Sql.of(variables.get("updated"), PgText.EQUALS, statementId);
    AuditedTable table = target.table();
    if (table == null
        || !catalog.hasTrigger(target.relation(), Trigger.Timing.BEFORE_ROW, ChangeKind.UPDATE)) {
      return flagged;
    }
    // A BEFORE trigger may have skipped the row that was saved, so the returned row may be another.
    if (table.keyless()) {
      String refusal =
          support
              .functions()
              .refuse("an upsert updates a partitioned table that has a BEFORE trigger and no key");
      return Sql.of("CASE WHEN ", flagged, " THEN ", refusal, " END");
    }
    String key = support.rowImages().key(table, row);
    boolean keyMayChange =
        table.key().stream()
            .map(Column::name)
            .anyMatch(catalog.columnsChangedBy(target.relation(), write::assigns));
    String otherwise =
        keyMayChange
            ? support
                .functions()
                .refuse(
                    "an upsert changed a key, or a trigger skipped a row, in a partitioned table")
            : "false";
    return Sql.of(
        "CASE WHEN ",
        flagged,
        " THEN CASE WHEN ",
        save(key),
        PgText.EQUALS,
        key,
        " THEN true ELSE ",
        otherwise,
        " END END");
  }

  @Override
  public Sql last(Sql expression) {
    return flagsUpdates
        ? Sql.of(
            "CASE WHEN ",
            variables.set("updated", "''"),
            PgText.EQUALS,
            "'' THEN ",
            expression,
            " END")
        : expression;
  }

  @Override
  public void editStatement(SqlEditor editor) throws Refusal {
    if (write instanceof Write.Insert upsert) {
      Sql saveOldRow =
          flagsUpdates
              ? variables.saveAll(variables.set("updated", statementId))
              : variables.saveAll();
      StatementVariables.saveWhenTrue(editor, upsert.updateWhere(), "WHERE", saveOldRow);
    } else if (write instanceof Write.Merge merge) {
      for (Write.Branch branch : merge.branches()) {
        if (branch.change() == ChangeKind.UPDATE || branch.change() == ChangeKind.DELETE) {
          StatementVariables.saveWhenTrue(editor, branch.condition(), "AND", variables.saveAll());
        }
      }
    } else if (write instanceof Write.Update update) {
      editUpdate(editor, update);
    } else if (write instanceof Write.Delete delete && !delete.where().is(0, "CURRENT")) {
      // In a join, the saved row is the one being deleted only after a wait for another writer.
      saveInWhereClause(editor, delete.where());
    }
  }

  // In a join, which a subquery may also become, WHERE can be evaluated for many rows before the
  // first is written. SET is evaluated for each row as it is written.
  private void editUpdate(SqlEditor editor, Write.Update update) throws Refusal {
    TokenSpan where = update.where();
    if (!update.from().isEmpty()
        || where.is(0, "CURRENT")
        || where.mentions("SELECT", "VALUES", "TABLE")) {
      saveInSetClause(editor, update);
    } else {
      saveInWhereClause(editor, where);
    }
  }

  private void saveInWhereClause(SqlEditor editor, TokenSpan where) {
    if (where.isEmpty()) {
      editor.replace(where, "WHERE ", variables.saveAll());
    } else {
      editor.replace(where, "(", where, ") AND ", variables.saveAll());
    }
  }

  /**
   * How an assigned value can be wrapped in {@code CASE WHEN <save the old row> THEN value END},
   * from the safest to the least safe. The risk is that CASE gives an untyped value the type text.
   */
  private enum Wrapping {
    /** An expression with a type of its own. */
    TYPED,
    /** A subquery for several columns, as in {@code SET (a, b) = (SELECT ...)}. */
    QUERY,
    /** A literal or a parameter for a text column, for which the type text does no harm. */
    TEXT,
    /** A literal, which takes the column's type from an added {@code ELSE column}. */
    LITERAL,
    /**
     * A parameter with such an ELSE, for a type that has a common type with all that can be
     * assigned to it.
     */
    PARAMETER,
    /**
     * A parameter that the driver may send with a type which CASE cannot match with the column's.
     */
    RISKY_PARAMETER,
    IMPOSSIBLE
  }

  private void saveInSetClause(SqlEditor editor, Write.Update update) throws Refusal {
    Assignment best = Collections.min(update.assignments(), Comparator.comparing(this::wrapping));
    TokenSpan value = best.value();
    Column spare = spareColumn();
    switch (wrapping(best) == Wrapping.RISKY_PARAMETER && spare != null
        ? Wrapping.IMPOSSIBLE
        : wrapping(best)) {
      case TYPED, TEXT ->
          editor.replace(value, "CASE WHEN ", variables.saveAll(), " THEN ", value, " END");
      case LITERAL, PARAMETER, RISKY_PARAMETER -> {
        String column = Sql.quote(PgText.fold(best.columns().get(0)));
        editor.replace(
            value,
            "CASE WHEN ",
            variables.saveAll(),
            " THEN ",
            value,
            " ELSE ",
            row,
            ".",
            column,
            " END");
      }
      case QUERY ->
          editor.replace(
              value,
              "(SELECT afterimage_row.* FROM (SELECT ",
              variables.saveAll(),
              " OFFSET 0) afterimage_note LEFT JOIN ",
              value,
              " afterimage_row ON true)");
      case IMPOSSIBLE -> {
        if (spare == null) {
          throw new Refusal(
              target.subject(),
              "before PostgreSQL 18, an UPDATE with a join needs one assignment of a value to a whole column",
              "Add one, such as column = column");
        }
        editor.replace(
            update.set().end(),
            ", ",
            spare.sql(),
            " = CASE WHEN ",
            variables.saveAll(),
            " THEN ",
            row,
            ".",
            spare.sql(),
            " END");
      }
    }
  }

  /**
   * A column that can be assigned to itself without effect. Null if the table has an UPDATE
   * trigger, since {@code UPDATE OF column} would notice.
   */
  private @Nullable Column spareColumn() {
    boolean hasUpdateTrigger =
        catalog.objects().triggersOf(target.relation()).stream()
            .anyMatch(t -> t.events().contains(ChangeKind.UPDATE));
    return catalog.layout(target.relation()).columns().stream()
        .filter(
            column ->
                !hasUpdateTrigger && column.traits().isEmpty() && !write.assigns(column.name()))
        .findFirst()
        .orElse(null);
  }

  private Wrapping wrapping(Assignment assignment) {
    TokenSpan value = assignment.value().unwrapped();
    if (assignment.fromRow()) {
      return value.startsQuery() ? Wrapping.QUERY : Wrapping.IMPOSSIBLE;
    } else if (value.is(0, "DEFAULT")) {
      return Wrapping.IMPOSSIBLE;
    } else if (value.find(at -> !value.isString(at) && !value.isMarker(at) && !value.is(at, "NULL"))
        < value.size()) {
      // A row constructor takes its type from the column, which it cannot do inside CASE.
      boolean isRow = !value.startsQuery() && (value.is(0, "ROW") || value.items().size() > 1);
      return isRow ? Wrapping.IMPOSSIBLE : Wrapping.TYPED;
    } else if (!assignment.wholeColumn()) {
      return Wrapping.IMPOSSIBLE;
    }
    String name = PgText.fold(assignment.columns().get(0));
    String type =
        catalog.layout(target.relation()).columns().stream()
            .filter(column -> column.name().equals(name))
            .map(Column::encoding)
            .findFirst()
            .orElse("");
    if (TEXT_TYPES.contains(type)) {
      return Wrapping.TEXT;
    } else if (!value.isMarker(0)) {
      return Wrapping.LITERAL;
    }
    return PLAIN_TYPES.contains(type) ? Wrapping.PARAMETER : Wrapping.RISKY_PARAMETER;
  }
}
