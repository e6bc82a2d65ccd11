package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.catalog.CaptureTrigger;
import io.afterimage.jdbc.internal.catalog.ForeignKey;
import io.afterimage.jdbc.internal.catalog.Inventory;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.mariadb.InformationSchema.Row;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads the users' objects. */
final class InventoryReader {
  private final Syntaxes syntaxes;
  private final MariaTriggers ownTriggers;

  /** The relations by their names, as the server compares them. */
  private record Relations(Map<List<String>, Relation> byName, UnaryOperator<String> fold) {
    @Nullable Relation find(@Nullable String schema, @Nullable String name) {
      return schema == null || name == null
          ? null
          : byName.get(List.of(fold.apply(schema), fold.apply(name)));
    }

    List<Relation> all() {
      return List.copyOf(byName.values());
    }
  }

  InventoryReader(Syntaxes syntaxes, MariaTriggers ownTriggers) {
    this.syntaxes = syntaxes;
    this.ownTriggers = ownTriggers;
  }

  Inventory read(Connection connection, UnaryOperator<String> fold) throws SQLException {
    Relations relations = new Relations(new LinkedHashMap<>(), fold);
    List<Row> tables = InformationSchema.TABLES.read(connection);
    tables.sort(Comparator.comparing(Row::schema).thenComparing(row -> row.get("TABLE_NAME")));
    for (Row row : tables) {
      String name = row.get("TABLE_NAME");
      // Later versions list the session's temporary tables.
      if (!row.get("TABLE_TYPE").startsWith("TEMPORARY")) {
        relations.byName.put(
            List.of(fold.apply(row.schema()), fold.apply(name)),
            new Relation(
                relations.byName.size(), row.schema(), name, kind(row), false, false, List.of()));
      }
    }
    StoredCode code = new StoredCode(connection, syntaxes, relations.all());
    List<Trigger> triggers = new ArrayList<>();
    Map<Relation, List<Row>> ours = new LinkedHashMap<>();
    for (Row row : InformationSchema.TRIGGERS.read(connection)) {
      Relation table = relations.find(row.schema(), row.get("EVENT_OBJECT_TABLE"));
      if (table != null && ownTriggers.isOurs(row)) {
        ours.computeIfAbsent(table, key -> new ArrayList<>()).add(row);
      } else if (table != null && !ownTriggers.isFeed(row)) {
        triggers.add(code.trigger(row, table));
      }
    }
    List<CaptureTrigger> captureTriggers = new ArrayList<>();
    for (Map.Entry<Relation, List<Row>> table : ours.entrySet()) {
      captureTriggers.add(ownTriggers.describe(connection, table.getKey(), table.getValue()));
    }
    List<Inventory.Routine> routines = new ArrayList<>();
    for (Row row : InformationSchema.ROUTINES.read(connection)) {
      routines.addAll(code.routines(row));
    }
    List<Inventory.View> views = new ArrayList<>();
    for (Row row : InformationSchema.VIEWS.read(connection)) {
      Relation view = relations.find(row.schema(), row.get("TABLE_NAME"));
      if (view != null) {
        views.add(code.view(row, view));
      }
    }
    return new Inventory(
        relations.all(),
        foreignKeys(connection, relations),
        triggers,
        routines,
        views,
        captureTriggers);
  }

  private static Relation.Kind kind(Row table) {
    String type = table.get("TABLE_TYPE");
    if (type.equals("SEQUENCE")) {
      return Relation.Kind.FOREIGN;
    }
    return type.equals("VIEW") ? Relation.Kind.VIEW : Relation.Kind.TABLE;
  }

  private static List<ForeignKey> foreignKeys(Connection connection, Relations relations)
      throws SQLException {
    Map<List<String>, Row> rules = new HashMap<>();
    for (Row row : InformationSchema.REFERENTIAL_CONSTRAINTS.read(connection)) {
      rules.put(constraint(row), row);
    }
    Map<List<String>, List<Row>> constraints =
        InformationSchema.KEY_COLUMN_USAGE.read(connection).stream()
            .filter(row -> row.find("REFERENCED_TABLE_NAME") != null)
            .sorted(Comparator.comparingInt(row -> row.number("ORDINAL_POSITION")))
            .collect(
                Collectors.groupingBy(
                    InventoryReader::constraint, LinkedHashMap::new, Collectors.toList()));
    List<ForeignKey> keys = new ArrayList<>();
    for (List<Row> columns : constraints.values()) {
      Row first = columns.get(0);
      Relation child = relations.find(first.schema(), first.get("TABLE_NAME"));
      Relation parent =
          relations.find(
              first.find("REFERENCED_TABLE_SCHEMA"), first.find("REFERENCED_TABLE_NAME"));
      if (child != null && parent != null) {
        String name = first.get("CONSTRAINT_NAME");
        Row rule = rules.get(constraint(first));
        keys.add(
            new ForeignKey(
                name,
                child.id(),
                columns.stream().map(row -> row.get("COLUMN_NAME")).toList(),
                parent.id(),
                columns.stream().map(row -> row.get("REFERENCED_COLUMN_NAME")).toList(),
                action(connection, child, name, rule, "DELETE"),
                action(connection, child, name, rule, "UPDATE")));
      }
    }
    return keys;
  }

  private static List<String> constraint(Row row) {
    return List.of(row.schema(), row.get("TABLE_NAME"), row.get("CONSTRAINT_NAME"));
  }

  /** The catalog hides the rules from a user who may only read the table. */
  private static ForeignKey.Action action(
      Connection connection, Relation child, String name, @Nullable Row rules, String event)
      throws SQLException {
    try {
      return ForeignKey.Action.of(
          rules != null
              ? rules.get(event + "_RULE")
              : TableDefinition.read(connection, MariaText.name(child)).rule(name, event));
    } catch (SQLException e) {
      if (!Errors.isDenied(e) && !Errors.isMissing(e)) {
        throw e;
      }
      // The table then turns out to be unreadable, and writes that might reach it are refused.
      return ForeignKey.Action.CASCADE;
    }
  }
}
