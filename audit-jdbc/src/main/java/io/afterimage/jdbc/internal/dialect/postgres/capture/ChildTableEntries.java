package io.afterimage.jdbc.internal.dialect.postgres.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.dialect.postgres.recording.HelperFunction;
import io.afterimage.jdbc.internal.dialect.postgres.recording.OldAndNewRow;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgCaptureSupport;
import io.afterimage.jdbc.internal.dialect.postgres.recording.PgEntrySql;
import io.afterimage.jdbc.internal.dialect.postgres.recording.RowImageSql;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Records the rows that a write reaches in inheriting tables which are audited under their own
 * names. RETURNING chooses each row's table by {@code tableoid}.
 *
 * <p>The write sees only the parent's columns. If a child has further ones, both versions of its
 * row are read by ctid. The old version is in the statement's snapshot, unless the statement had to
 * wait for another writer. For that case, a {@link SavedOldRow} saves it before it is changed.
 */
final class ChildTableEntries {
  private final PgCaptureSupport support;
  private final Catalog catalog;
  private final CapturePlanner.AuditedWrite target;
  // The children that are recorded otherwise than the written table. Empty means not at all, as
  // when triggers record the child.
  private final Map<Relation, Optional<AuditedTable>> children = new LinkedHashMap<>();

  ChildTableEntries(PgCaptureSupport support, Catalog catalog, CapturePlanner.AuditedWrite target) {
    this.support = support;
    this.catalog = catalog;
    this.target = target;
    Write write = target.write();
    if (write.reachesChildTables() && target.relation().kind() != Relation.Kind.PARTITIONED) {
      for (Relation child : catalog.objects().withDescendants(target.relation())) {
        Optional<AuditedTable> table =
            Optional.ofNullable(catalog.forStatements(child))
                .filter(it -> it.recordsAny(write.changes()));
        if (!table.equals(Optional.ofNullable(target.table()))) {
          children.put(child, table);
        }
      }
    }
  }

  boolean isEmpty() {
    return children.isEmpty();
  }

  List<String> guards() {
    return children.values().stream().flatMap(Optional::stream).map(this::guard).toList();
  }

  private String guard(AuditedTable table) {
    return support.functions().guard(table.relation().sql(), table.relation(), table.layout());
  }

  /** Whether a child has recorded or masked columns that the write cannot see. */
  boolean hasOwnColumns() {
    return children.values().stream().flatMap(Optional::stream).anyMatch(this::hasOwnColumns);
  }

  private boolean hasOwnColumns(AuditedTable table) {
    List<String> visible = Column.names(catalog.layout(target.relation()).columns());
    return Stream.concat(table.recorded().stream(), table.masked().stream())
        .anyMatch(column -> !visible.contains(column.name()));
  }

  /**
   * An expression for RETURNING that inserts the entry for a child's row, and evaluates {@code
   * otherwise} for any other row.
   *
   * @param saved is used only if a child {@linkplain #hasOwnColumns() has columns of its own}
   */
  Sql record(
      OldAndNewRow rows,
      SavedOldRow saved,
      RowImageSql rowImages,
      List<Object> context,
      Sql otherwise)
      throws Refusal {
    if (children.isEmpty()) {
      return otherwise;
    } else if (target.write() instanceof Write.Merge
        && support.majorVersion() < 18
        && hasOwnColumns()) {
      throw new Refusal(
          target.subject(),
          "before PostgreSQL 18, a MERGE cannot be recorded if it reaches a child table with columns of its own",
          "Use UPDATE or DELETE, or give the child capture: trigger");
    }
    Sql tableId = rows.before(row -> row + ".tableoid::pg_catalog.text");
    String savedRow = hasOwnColumns() ? saved.save(recentRow(rowImages)) : "";
    List<Sql> branches = new ArrayList<>();
    for (Map.Entry<Relation, Optional<AuditedTable>> child : children.entrySet()) {
      AuditedTable table = child.getValue().orElse(null);
      Sql call;
      if (table == null) {
        call = Sql.of("true");
      } else if (hasOwnColumns(table)) {
        Sql versions = versions(child.getKey(), table, rows, savedRow, rowImages);
        call = recordVersions(child.getKey(), table, versions, context);
      } else {
        call = recordCall(table, rows.changeValues(table, rowImages), context);
      }
      branches.add(
          Sql.of("WHEN ", tableId, PgText.EQUALS, "'" + child.getKey().id() + "' THEN ", call));
    }
    return Sql.of("CASE ", Sql.join(" ", branches), " ELSE ", otherwise, " END");
  }

  private Sql recordCall(AuditedTable table, List<Sql> change, List<Object> context) {
    return support
        .entries()
        .recordCall(PgEntrySql.tableValues(table, guard(table)), change, context);
  }

  /**
   * An expression for the {@link #values} of the row that is about to be changed. It is empty if
   * the row is too old to be missing from the statement's snapshot. It is a subquery, because a
   * MERGE's WHEN clause cannot otherwise read system columns.
   */
  private String recentRow(RowImageSql rowImages) {
    String row = target.write().head().rowName();
    StringBuilder cases =
        new StringBuilder(
            "CASE WHEN pg_catalog.age(%s.xmin) OPERATOR(pg_catalog.>) pg_catalog.age(pg_catalog.xid(pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot()))) THEN NULL"
                .formatted(row));
    for (Map.Entry<Relation, Optional<AuditedTable>> each : children.entrySet()) {
      Relation child = each.getKey();
      AuditedTable table = each.getValue().orElse(null);
      if (table != null && hasOwnColumns(table)) {
        cases.append(
            " WHEN %s.tableoid%s'%s' THEN %s"
                .formatted(
                    row,
                    PgText.EQUALS,
                    child.id(),
                    values(HelperFunction.ROW_NOW, child, table, currentCtid(row), rowImages)));
      }
    }
    return "(SELECT coalesce((" + cases + " END)::pg_catalog.text, ''))";
  }

  // In a WHEN clause, ctid stays that of the version which the join found.
  private String currentCtid(String row) {
    return target.write() instanceof Write.Merge
        ? "pg_catalog.currtid2(%1$s.tableoid::pg_catalog.regclass::pg_catalog.text, %1$s.ctid)"
            .formatted(row)
        : row + ".ctid";
  }

  /** A query for the old row's {@link #values}, the new row's, and whether there is a new row. */
  private Sql versions(
      Relation child,
      AuditedTable table,
      OldAndNewRow rows,
      String savedRow,
      RowImageSql rowImages) {
    String after = rows.after(row -> row + ".ctid::pg_catalog.text").text();
    // A saved ctid does not refer to the current row, so the server would run a subquery that uses
    // it only once. Appending an empty part of the new ctid makes it run for each row.
    String before =
        "pg_catalog.concat(%s, pg_catalog.left(%s, 0))"
            .formatted(rows.before(row -> row + ".ctid::pg_catalog.text").text(), after);
    String saved =
        "CASE WHEN %1$s%2$s'' THEN CASE WHEN (%1$s::pg_catalog.text[])[4]%3$s%4$s THEN %1$s::pg_catalog.text[] END END"
            .formatted(savedRow, PgText.NOT_EQUALS, PgText.EQUALS, identity(child, before));
    return Sql.of(
        "SELECT coalesce(%s, %s), %s, %s IS NOT NULL OFFSET 0"
            .formatted(
                values(HelperFunction.ROW_AT_START, child, table, before, rowImages),
                saved,
                values(HelperFunction.ROW_NOW, child, table, after, rowImages),
                after));
  }

  private Sql recordVersions(
      Relation child, AuditedTable table, Sql versions, List<Object> context) {
    List<Sql> change =
        Stream.of("o[1]", "o[2]", "o[3]", "n[1]", "n[2]", "n[3]")
            .map(value -> Sql.of("afterimage_versions." + value))
            .toList();
    String refusal =
        support
            .functions()
            .refuse("the database user cannot read a row of " + child + ", which inherits from it");
    return Sql.of(
        "(SELECT CASE WHEN o IS NULL OR n IS NULL AND has_new THEN " + refusal + " ELSE ",
        recordCall(table, change, context),
        " END FROM (",
        versions,
        ") afterimage_versions (o, n, has_new))");
  }

  /**
   * An expression for an array of a row's image, key, masked values and identity. It is NULL if the
   * function does not find the row.
   */
  private String values(
      HelperFunction function,
      Relation child,
      AuditedTable table,
      String ctid,
      RowImageSql rowImages) {
    // The name of another session's temporary table cannot be used.
    if (child.temporary()) {
      return "NULL::pg_catalog.text[]";
    }
    return "(SELECT ARRAY[%s, %s] FROM %s afterimage_child)"
        .formatted(
            rowImages.imageKeyAndMasked(table, "afterimage_child"),
            identity(child, ctid),
            support
                .functions()
                .call(
                    function,
                    PgText.literal(child.sql()) + "::pg_catalog.regclass",
                    "NULL::" + child.sql(),
                    "(" + ctid + ")::pg_catalog.tid"));
  }

  private static String identity(Relation child, String ctid) {
    return "pg_catalog.concat('" + child.id() + "', " + ctid + ")";
  }
}
