package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.postgres.recording.LargeObjectSql;
import io.afterimage.jdbc.internal.dialect.postgres.recording.OldAndNewRow;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgEntrySql;
import io.afterimage.jdbc.internal.dialect.postgres.recording.RowImageSql;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner.AuditedWrite;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Builds the RETURNING clause of one write for the {@link WriteRewriter}: the expressions for its
 * old and new rows, and the call that inserts their entry.
 */
final class ReturningClause {
  private final PgCaptureSupport support;
  private final Catalog catalog;
  private final AuditedWrite target;
  private final Write write;
  private final List<Object> context;
  private final SqlEditor editor;
  private final SavedOldRow saved;
  private final OldAndNewRow rows;
  private final RowImageSql rowImages;

  /** {@code variables} are for this write alone, and {@code editor} holds the whole statement. */
  ReturningClause(
      PgCaptureSupport support,
      Catalog catalog,
      AuditedWrite target,
      StatementVariables variables,
      List<Object> context,
      SqlEditor editor) {
    this.support = support;
    this.catalog = catalog;
    this.target = target;
    this.write = target.write();
    this.context = context;
    this.editor = editor;
    this.saved =
        new SavedOldRow(support, catalog, target, variables, context.get(context.size() - 1));
    boolean oneSided =
        !(write instanceof Write.Merge) && !write.changes().contains(ChangeKind.UPDATE);
    if (oneSided && !write.head().returning().is(0, "WITH")) {
      this.rows = new OldAndNewRow.OneSided(write.head().rowName(), write instanceof Write.Delete);
    } else {
      this.rows = support.majorVersion() >= 18 ? new ReturningOldAndNew(write) : saved;
    }
    Predicate<String> mayChange =
        write.changes().equals(Set.of(ChangeKind.UPDATE))
            ? catalog.columnsChangedBy(target.relation(), write::assigns)
            : column -> true;
    this.rowImages =
        new RowImageSql(
            support.functions(), new LargeObjectSql(support.functions()).forWrite(mayChange));
  }

  OldAndNewRow rows() {
    return rows;
  }

  String guard() {
    return support.functions().guard(catalog, target);
  }

  /** An expression that inserts the row's entry, under the table that the row belongs to. */
  Sql recordCall() throws Refusal {
    AuditedTable table = target.table();
    Sql own =
        table == null
            ? rows.last(Sql.of(guard()))
            : support
                .entries()
                .recordCall(
                    PgEntrySql.tableValues(table, guard()), changeValues(table, true), context);
    ChildTableEntries children = new ChildTableEntries(support, catalog, target);
    Sql call = children.record(rows, saved, rowImages, context, own);
    // A child's own columns are saved even if RETURNING has the rest of the old row.
    if (children.hasOwnColumns() && !(rows instanceof SavedOldRow)) {
      saved.editStatement(editor);
    }
    return call;
  }

  /** The values for {@link PgEntrySql#CHANGE_COLUMNS}. */
  List<Sql> changeValues(AuditedTable table, boolean withOldKey) {
    // A partition may have its columns in another order than its root.
    boolean isRoot = target.relation().equals(table.relation());
    return rows.changeValues(
        table,
        rowImages,
        row -> isRoot ? rowImages.guardedImage(table, row) : rowImages.image(table, row),
        withOldKey);
  }

  /** Whether it is an UPDATE that cannot change the key, and whose images include the key. */
  boolean keepsKey(AuditedTable table) {
    Relation relation = target.relation();
    return write instanceof Write.Update
        && !table.keyless()
        && catalog.objects().triggersOf(relation).isEmpty()
        && catalog.objects().withDescendants(relation).size() == 1
        && table.recorded().containsAll(table.key())
        && Column.names(table.key()).stream()
            .noneMatch(catalog.columnsChangedBy(relation, write::assigns));
  }

  /** Makes the write return these columns. It is called last, once all expressions are built. */
  void replaceWith(List<Sql> columns) throws Refusal {
    rows.editStatement(editor);
    TokenSpan whole = write.head().whole();
    editor.replace(
        whole.skip(whole.find("RETURNING")),
        "RETURNING ",
        rows.returningOptions(),
        Sql.join(", ", columns));
  }
}
