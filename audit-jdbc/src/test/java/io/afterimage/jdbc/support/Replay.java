package io.afterimage.jdbc.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The oracle: applied to the tables as they were, the trail must give the tables as they are.
 *
 * <pre>{@code
 * Replay replay = Replay.start(db, "book", "archive.book");
 * // committed work through the wrapper
 * replay.verify();
 * }</pre>
 *
 * <p>Rows count as a multiset, so a table needs no key. Without a primary key or {@link #key}, an
 * entry's {@code row_key} is checked against the key columns that its shape names.
 */
public final class Replay {
  private final Database db;
  private final Map<List<String>, Table> tables = new LinkedHashMap<>();
  private final Map<Long, List<String>> shapeKeys = new HashMap<>();
  private long lastId;

  private Replay(Database db) {
    this.db = db;
  }

  /** Notes the tables, named as in SQL, and the end of the trail. Call it after wrapping. */
  public static Replay start(Database db, String... tables) throws SQLException {
    Replay replay = new Replay(db);
    for (String table : tables) {
      replay.tables.put(replay.resolve(table), replay.new Table(table));
    }
    replay.lastId = Long.parseLong(db.value("select coalesce(max(id), 0) from audit_log"));
    return replay;
  }

  /** Replays the whole trail, for tables that were empty when it began. */
  public static Replay fromEmpty(Database db, String... tables) throws SQLException {
    Replay replay = start(db, tables);
    replay.tables.values().forEach(table -> table.lastSeen = List.of());
    replay.lastId = 0;
    return replay;
  }

  /** Names the configured key of a table. Several rows may have the same. */
  public Replay key(String table, String... columns) throws SQLException {
    tables.get(resolve(table)).key = Stream.of(columns).map(this::catalogName).toList();
    return this;
  }

  /** Names the columns that a table's images leave out. */
  public Replay without(String table, String... columns) throws SQLException {
    Stream.of(columns).map(this::catalogName).forEach(tables.get(resolve(table)).unrecorded::add);
    return this;
  }

  /** Applies and returns the entries committed since the start or the last call. */
  public List<Entry> verify() throws SQLException {
    List<Entry> entries = db.trail().stream().filter(entry -> entry.id() > lastId).toList();
    if (tables.values().stream().anyMatch(table -> table.key.isEmpty())) {
      readShapeKeys();
    }
    tables.values().forEach(Table::index);
    for (List<Entry> statement : statements(entries)) {
      // Keys can swap within a statement, so they need to be unique only at its end.
      statement.forEach(entry -> tableOf(entry).apply(entry));
      statement.forEach(entry -> tableOf(entry).checkKeyIsUnique(entry));
    }
    for (Table table : tables.values()) {
      table.compareWithDatabase();
    }
    lastId = entries.isEmpty() ? lastId : entries.get(entries.size() - 1).id();
    return entries;
  }

  private void readShapeKeys() throws SQLException {
    try (Statement statement = db.connection().createStatement();
        ResultSet row =
            statement.executeQuery("select shape_id, definition from audit_log_shape")) {
      while (row.next()) {
        List<String> key = new ArrayList<>();
        Json.parse(row.getString(2)).get("key").forEach(column -> key.add(column.textValue()));
        shapeKeys.put(row.getLong(1), key);
      }
    }
  }

  /**
   * Concurrent statements interleave. Each holds its locks to its end, so its last id places it.
   */
  private static Collection<List<Entry>> statements(List<Entry> entries) {
    Map<List<Long>, List<Entry>> byStatement = new HashMap<>();
    for (Entry entry : entries) {
      byStatement
          .computeIfAbsent(List.of(entry.txId(), entry.statementId()), key -> new ArrayList<>())
          .add(entry);
    }
    Map<Long, List<Entry>> byLastId = new TreeMap<>();
    byStatement.values().forEach(group -> byLastId.put(group.get(group.size() - 1).id(), group));
    return byLastId.values();
  }

  private Table tableOf(Entry entry) {
    Table table = tables.get(List.of(entry.tableSchema(), entry.tableName()));
    assertThat(table).as("the table of %s among %s", entry, tables.keySet()).isNotNull();
    return table;
  }

  private List<String> resolve(String table) throws SQLException {
    List<String> parts = Arrays.stream(table.split("\\.")).map(this::catalogName).toList();
    return parts.size() == 2 ? parts : List.of(db.schema(), parts.get(0));
  }

  private String catalogName(String identifier) {
    return identifier.startsWith("\"") || identifier.startsWith("`")
        ? identifier.substring(1, identifier.length() - 1).replace("\"\"", "\"")
        : db.name(identifier);
  }

  private final class Table {
    private final String name;
    private final Set<String> unrecorded = new HashSet<>();
    private final Map<List<String>, List<Map<String, String>>> rowsByKey = new HashMap<>();
    private final List<String> primaryKey;
    private List<String> key;
    private List<Map<String, String>> lastSeen;

    Table(String name) throws SQLException {
      this.name = name;
      this.primaryKey = primaryKey(resolve(name));
      this.key = primaryKey;
      this.lastSeen = TableRows.read(db, name);
    }

    private List<String> primaryKey(List<String> table) throws SQLException {
      Map<Integer, String> columns = new TreeMap<>();
      try (ResultSet row =
          db.connection()
              .getMetaData()
              .getPrimaryKeys(
                  db.is(Engine.MARIADB) ? table.get(0) : null, table.get(0), table.get(1))) {
        while (row.next()) {
          columns.put(row.getInt("KEY_SEQ"), row.getString("COLUMN_NAME"));
        }
      }
      return List.copyOf(columns.values());
    }

    void index() {
      rowsByKey.clear();
      for (Map<String, String> row : lastSeen) {
        row.keySet().removeAll(unrecorded);
        rowsWithKeyOf(row).add(row);
      }
    }

    void apply(Entry entry) {
      String operation =
          entry.oldRow() == null ? "INSERT" : entry.newRow() == null ? "DELETE" : "UPDATE";
      assertThat(entry.operation()).as("the operation of %s", entry).isEqualTo(operation);
      checkKeys(entry);
      if (entry.oldRow() != null) {
        Map<String, String> before = TableRows.of(entry.before());
        List<Map<String, String>> candidates = rowsWithKeyOf(before);
        assertThat(candidates).as("the before image of %s", entry).contains(before);
        candidates.remove(before);
      }
      if (entry.newRow() != null) {
        Map<String, String> after = TableRows.of(entry.after());
        rowsWithKeyOf(after).add(after);
      }
    }

    private void checkKeys(Entry entry) {
      List<String> columns = key.isEmpty() ? shapeKeys.get(entry.shapeId()) : key;
      String oldKey = keyOf(entry.oldRow(), columns);
      String newKey = keyOf(entry.newRow(), columns);
      boolean changed = oldKey != null && newKey != null && !oldKey.equals(newKey);
      assertThat(normalized(entry.rowKey()))
          .as("row_key of %s", entry)
          .isEqualTo(newKey != null ? newKey : oldKey);
      assertThat(normalized(entry.oldRowKey()))
          .as("old_row_key of %s", entry)
          .isEqualTo(changed ? oldKey : null);
    }

    private static String keyOf(String image, List<String> columns) {
      return image == null
          ? null
          : normalized(columns.stream().map(Json.parse(image)::get).toList().toString());
    }

    private static String normalized(String json) {
      return json == null ? null : Json.parse(json).toString();
    }

    void checkKeyIsUnique(Entry entry) {
      if (entry.newRow() != null && !key.isEmpty() && key.equals(primaryKey)) {
        assertThat(rowsWithKeyOf(TableRows.of(entry.after())))
            .as("the rows with the key of %s", entry)
            .hasSizeLessThan(2);
      }
    }

    void compareWithDatabase() throws SQLException {
      lastSeen = TableRows.read(db, name);
      lastSeen.forEach(row -> row.keySet().removeAll(unrecorded));
      assertThat(
              rowsByKey.values().stream()
                  .flatMap(List::stream)
                  .map(Map::toString)
                  .sorted()
                  .toList())
          .as("%s as the trail gives it", name)
          .isEqualTo(lastSeen.stream().map(Map::toString).sorted().toList());
    }

    private List<Map<String, String>> rowsWithKeyOf(Map<String, String> row) {
      return rowsByKey.computeIfAbsent(
          key.isEmpty() ? List.copyOf(row.values()) : key.stream().map(row::get).toList(),
          unused -> new ArrayList<>());
    }
  }
}
