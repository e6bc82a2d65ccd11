package io.afterimage.jdbc.internal.dialect.mariadb.metadata;

import io.afterimage.jdbc.internal.catalog.AuditedTable.Problem;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Column.Trait;
import io.afterimage.jdbc.internal.catalog.ListedRelation;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.InformationSchema.Row;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaErrorCodes;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaPrivilegeProbe;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.TableNameComparator;
import io.afterimage.jdbc.internal.dialect.mariadb.values.ColumnEncoding;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads a table's columns and keys, and checks whether the table can be audited. */
final class MariaLayoutReader {
  private static final Map<String, Trait> TRAITS =
      Map.of(
          "auto_increment", Trait.IDENTITY,
          "on update", Trait.SET_ON_UPDATE,
          // Without the space, it would also match MySQL's DEFAULT_GENERATED.
          " GENERATED", Trait.GENERATED,
          "INVISIBLE", Trait.INVISIBLE);

  private MariaLayoutReader() {}

  /** Returns null if the table no longer exists. */
  static @Nullable TableLayout read(
      Server server,
      Connection connection,
      ObjectIndex objects,
      Relation table,
      TableNameComparator names)
      throws SQLException {
    // The fingerprint is read first. If DDL runs before the columns are read, the fingerprint is
    // then out of date, and the next write reloads the layout.
    String fingerprint = "";
    try {
      fingerprint = ShowCreateTable.read(server, connection, MariaText.name(table)).text();
    } catch (SQLException e) {
      if (MariaErrorCodes.isMissing(e)) {
        return null;
      } else if (MariaErrorCodes.isLocked(e) || !MariaErrorCodes.isTableError(e)) {
        throw e;
      } else if (!MariaErrorCodes.isDenied(e)) {
        Problem broken =
            new Problem("the server cannot open it (error " + e.getErrorCode() + ")", "Repair it");
        return new TableLayout(
            List.of(), false, List.of(), List.of(), "", null, null, false, broken);
      }
    }
    List<Row> tableRows = InformationSchema.TABLES.read(connection, table);
    if (tableRows.isEmpty()) {
      return null;
    }
    List<Row> columnRows = InformationSchema.COLUMNS.read(connection, table);
    List<Column> columns = columns(columnRows);
    boolean readable =
        !fingerprint.isEmpty()
            && columnRows.stream().allMatch(row -> row.get("PRIVILEGES").contains("select"));
    return new TableLayout(
        columns,
        /* fixedPositions= */ false,
        primaryKey(connection, table).stream().filter(Column.names(columns)::contains).toList(),
        fingerprint.isEmpty()
            ? List.of()
            : uniqueKeys(new ShowCreateTable(fingerprint), columnRows),
        fingerprint,
        readable
            ? unreadableParent(
                connection, objects, new ShowCreateTable(fingerprint).foreignKeys(table, names))
            : "the database user lacks SELECT on it",
        null,
        /* rowSecurity= */ false,
        whyNotAuditable(tableRows.get(0)));
  }

  static List<String> primaryKey(Connection connection, Relation table) throws SQLException {
    return InformationSchema.KEY_COLUMN_USAGE.read(connection, table).stream()
        .filter(row -> row.get("CONSTRAINT_NAME").equals("PRIMARY"))
        .sorted(Comparator.comparingInt(row -> row.number("ORDINAL_POSITION")))
        .map(row -> row.get("COLUMN_NAME"))
        .toList();
  }

  private static List<List<String>> uniqueKeys(ShowCreateTable definition, List<Row> columns) {
    List<String> notNull =
        columns.stream()
            .filter(row -> row.get("IS_NULLABLE").equals("NO"))
            .map(row -> row.get("COLUMN_NAME"))
            .toList();
    return definition.indexes().stream()
        .filter(index -> index.unique() && notNull.containsAll(index.columns()))
        .map(ShowCreateTable.Index::columns)
        .toList();
  }

  static List<Column> columns(List<Row> rows) {
    return rows.stream()
        .map(MariaLayoutReader::column)
        .sorted(Comparator.comparingInt(Column::position))
        .toList();
  }

  private static Column column(Row row) {
    String collation =
        row.find("COLLATION_NAME") == null
            ? ""
            : " CHARACTER SET "
                + row.get("CHARACTER_SET_NAME")
                + " COLLATE "
                + row.get("COLLATION_NAME");
    String extra = Objects.toString(row.find("EXTRA"), "");
    return new Column(
        row.get("COLUMN_NAME"),
        row.number("ORDINAL_POSITION"),
        row.get("COLUMN_TYPE") + collation,
        ColumnEncoding.ofType(row.get("DATA_TYPE")).name(),
        TRAITS.entrySet().stream()
            .filter(trait -> extra.contains(trait.getKey()))
            .map(Map.Entry::getValue)
            .collect(Collectors.toUnmodifiableSet()));
  }

  private static @Nullable Problem whyNotAuditable(Row table) {
    if (!"InnoDB".equals(table.find("ENGINE"))) {
      return new Problem(
          "its engine is "
              + table.find("ENGINE")
              + ", and only InnoDB can undo a change whose entry fails",
          "Convert it with ALTER TABLE ... ENGINE=InnoDB");
    }
    return table.get("TABLE_TYPE").equals("SYSTEM VERSIONED")
        ? new Problem(
            "it is system-versioned, so its rows include their own history",
            "Drop its system versioning, or leave it out of the configuration")
        : null;
  }

  /**
   * Describes a parent table that cascades into this one but that the user cannot read; null if
   * there is none. The catalog hides such a parent's own foreign keys, so a cascade through it
   * would be missed.
   */
  private static @Nullable String unreadableParent(
      Connection connection, ObjectIndex objects, List<ListedRelation.Reference> keys)
      throws SQLException {
    for (ListedRelation.Reference key : keys) {
      TableId parent = key.parent();
      if (key.key().hasAction()
          && objects.directory().find(key.key().parent()) == null
          && MariaPrivilegeProbe.isSelectDenied(
              connection, MariaText.name(parent.schema(), parent.name()))) {
        return "the database user lacks SELECT on "
            + parent
            + ", from which a foreign key cascades";
      }
    }
    return null;
  }
}
