package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.recording.RowImageSql;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import io.afterimage.jdbc.internal.spi.proxycapture.Execution;
import java.util.ArrayList;
import java.util.List;

/** Identifies a MERGE's row by the table's primary key or another unique key. */
final class MergedRowByKey implements MergedRow {
  private final PgCaptureSupport support;
  private final CapturePlanner.AuditedWrite target;
  private final StatementVariables variables;
  private final TableLayout layout;
  private final List<Column> key;
  private final boolean keyMayBeReplaced;

  MergedRowByKey(
      PgCaptureSupport support,
      Catalog catalog,
      CapturePlanner.AuditedWrite target,
      StatementVariables variables) {
    this.support = support;
    this.target = target;
    this.variables = variables;
    this.layout = catalog.layout(target.relation());
    this.key = layout.uniqueKey();
    this.keyMayBeReplaced =
        catalog.hasTrigger(target.relation(), Trigger.Timing.BEFORE_ROW, ChangeKind.INSERT);
  }

  @Override
  public Sql saveIdentity(Write.Branch branch) throws Refusal {
    boolean inserts = branch.change() == ChangeKind.INSERT;
    String row = target.write().head().rowName();
    List<Sql> values = new ArrayList<>();
    for (Column column : key) {
      Object value = inserts ? insertedValue(branch.action(), column) : row + "." + column.sql();
      values.add(
          Sql.of(
              "CAST((",
              value,
              ") AS ",
              column.type(),
              ")::pg_catalog.text COLLATE pg_catalog.\"C\""));
    }
    Sql keyText = Sql.of("ARRAY[", Sql.join(", ", values), "]::pg_catalog.text");
    // After waiting for another writer, the server evaluates the clause again for the same row.
    // That is not a second row.
    Sql sameRow = Sql.of(variables.get("key"), PgText.EQUALS, "ANY (ARRAY['', ", keyText, "])");
    Sql saveKey = SingleRowMerge.saveIdentity(support, variables, sameRow, keyText);
    if (!inserts || !keyMayBeReplaced) {
      return saveKey;
    }
    // A trigger may give the inserted row another key. The variable "taken" keeps an existing row
    // with the saved key from being mistaken for it.
    String taken =
        "EXISTS (SELECT FROM %s c WHERE %s)::pg_catalog.text"
            .formatted(PgText.ownRows(target.relation()), hasSavedKey());
    return StatementVariables.evaluating(List.of(saveKey, variables.set("taken", taken)));
  }

  // Some minor releases let a MERGE at REPEATABLE READ change a row that is newer than its
  // snapshot, which then shows two versions. The test of age(xmin) picks the one that this
  // transaction wrote.
  @Override
  public Sql prepareLookUp(Execution execution) {
    return Sql.of(hasSavedKey(), " AND pg_catalog.age(c.xmin) OPERATOR(pg_catalog.<=) 0");
  }

  @Override
  public String whyNotFound() {
    return "changes a primary key or the unique key that stands in for one";
  }

  // The planner reads the variable too, while it is still empty, and an empty text cannot be cast
  // to an array.
  private String hasSavedKey() {
    List<String> same = new ArrayList<>();
    for (Column column : key) {
      same.add(
          "c.%s%s((%s)::pg_catalog.text[])[%s]::%s"
              .formatted(
                  column.sql(),
                  RowImageSql.isBuiltIn(column) ? PgText.EQUALS : " = ",
                  variables.getOrNull("key"),
                  same.size() + 1,
                  column.type()));
    }
    return String.join(" AND ", same);
  }

  /**
   * The expression that {@code INSERT [(columns)] VALUES (...)} gives the column. Refuses one that
   * cannot safely be evaluated twice.
   */
  private TokenSpan insertedValue(TokenSpan insert, Column column) throws Refusal {
    List<String> names =
        insert.is(1, '(')
            ? insert.inside(1).items().stream()
                .map(item -> item.isName(0) ? PgText.fold(item.identifier(0)) : "")
                .toList()
            : Column.names(layout.columns());
    int list = insert.find("VALUES") + 1;
    List<TokenSpan> values =
        insert.is(list, '(') && !insert.has("USER") ? insert.inside(list).items() : List.of();
    int place = names.indexOf(column.name());
    if (place < 0
        || place >= values.size()
        || values.get(place).mentions("DEFAULT", "SELECT")
        || callsFunction(values.get(place))) {
      throw SingleRowMerge.refusal(target.subject(), "inserts a key that it generates or computes");
    }
    return values.get(place);
  }

  private static boolean callsFunction(TokenSpan value) {
    return value.anywhere(
        at ->
            value.isName(at)
                && value.is(at + 1, '(')
                && !value.is(at, "CAST")
                && !value.is(at - 1, "AS")
                && !value.is(at - 1, ':'));
  }
}
