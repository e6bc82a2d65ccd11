package io.afterimage.jdbc.internal.dialect.mariadb.metadata;

import io.afterimage.jdbc.internal.catalog.CaptureTrigger;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.InformationSchema.Row;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.MariaText;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Recognizes this trail's triggers in the catalog, and tells whether they are up to date. Each
 * capture trigger carries {@linkplain #markers markers} in its body that say which configuration,
 * columns and keys it was generated for.
 */
public final class MariaInstalledTriggers {
  public static final Set<ChangeKind> EVENTS = EnumSet.range(ChangeKind.INSERT, ChangeKind.DELETE);

  /**
   * The end of the name of the BEFORE UPDATE trigger that some tables have, and of the variable
   * that it sets for the AFTER trigger.
   */
  public static final String BEFORE_SUFFIX = "_before";

  private static final Pattern BEFORE_VARIABLE =
      Pattern.compile("@afterimage_\\w+" + BEFORE_SUFFIX);
  private static final Pattern VERSION_MARKER = Pattern.compile("/\\* for (\\w+) (\\w+) \\*/");

  private static final Pattern LOCATION_MARKER =
      Pattern.compile("/\\* (beside the trail|in \\w+ to \\w+) \\*/");

  private final TrailNames names;
  private final String prefix;

  public MariaInstalledTriggers(TrailNames names) {
    this.names = names;
    this.prefix = "afterimage_" + MariaText.hash(names) + "_";
  }

  /** The start of every capture trigger's name. */
  public String prefix() {
    return prefix;
  }

  /** The comments that a new trigger carries in its text, which {@link #describe} reads back. */
  public String markers(Relation table, TableLayout layout, String signature) {
    return "/* for %s %s */ /* %s */ %s"
        .formatted(
            signature,
            hashColumns(table, layout.columns()),
            locationMarker(table.schema()),
            keyMarker(
                layout.primaryKey().isEmpty()
                    ? constraints(ShowCreateTable.of(layout))
                    : layout.primaryKey(),
                layout.columns()));
  }

  /**
   * Whether this is a capture trigger for this trail. The name alone does not tell, because a copy
   * of a database has triggers with the same names as the original.
   */
  public boolean writesToThisTrail(Row trigger) {
    if (!trigger.get("TRIGGER_NAME").startsWith(prefix)) {
      return false;
    }
    Matcher place = LOCATION_MARKER.matcher(body(trigger));
    // Triggers of format 1 have no location marker. Even in a copy, they write to the original
    // trail.
    return place.find()
        ? place.group(1).equals(locationMarker(trigger.schema()))
        : names.schema().equals(names.firstSchema()) || names.schema().equals(trigger.schema());
  }

  /** Says whether a trigger in this schema is in the trail's database or in another one. */
  private String locationMarker(String schema) {
    return schema.equals(names.schema())
        ? "beside the trail"
        : "in " + MariaText.hash(schema) + " to " + MariaText.hash(names.schema());
  }

  /**
   * Whether the name is that of a capture trigger, including one that was copied along with its
   * table.
   */
  public boolean isCaptureTrigger(String name) {
    return name.startsWith(prefix);
  }

  boolean isFeed(String name) {
    return name.startsWith(feedPrefix(names));
  }

  /**
   * Summarizes a table's capture triggers. They are sound if all exist and match the table's
   * current columns and key.
   */
  public CaptureTrigger describe(
      Server server, Connection connection, Relation table, List<Row> triggers)
      throws SQLException {
    List<Column> columns =
        MariaLayoutReader.columns(InformationSchema.COLUMNS.read(connection, table));
    boolean isComplete =
        triggers.stream().filter(it -> it.get("ACTION_TIMING").equals("AFTER")).count()
                == EVENTS.size()
            && (triggers.size() > EVENTS.size()
                || triggers.stream().noneMatch(it -> BEFORE_VARIABLE.matcher(body(it)).find()));
    Set<List<String>> versions =
        triggers.stream().map(MariaInstalledTriggers::versionOf).collect(Collectors.toSet());
    List<String> first = versionOf(triggers.get(0));
    boolean sound =
        isComplete
            && versions.size() == 1
            && first.get(1).equals(hashColumns(table, columns))
            && body(triggers.get(0))
                .contains(keyMarker(readKeys(server, connection, table, columns), columns));
    return new CaptureTrigger(
        table.id(),
        triggerNames(triggers),
        sound ? EVENTS : Set.of(),
        false,
        first.get(0),
        sound,
        !isComplete || triggers.stream().anyMatch(MariaInstalledTriggers::isReplaced));
  }

  // Whether someone has replaced the trigger's body. A user without the TRIGGER privilege sees an
  // empty body, and cannot tell.
  private static boolean isReplaced(Row trigger) {
    return !body(trigger).isEmpty() && !VERSION_MARKER.matcher(body(trigger)).find();
  }

  /**
   * The configuration's signature and the hash of the columns, as the trigger's marker gives them.
   */
  private static List<String> versionOf(Row trigger) {
    Matcher comment = VERSION_MARKER.matcher(body(trigger));
    return comment.find() ? List.of(comment.group(1), comment.group(2)) : List.of("", "");
  }

  private static String body(Row trigger) {
    return Objects.toString(trigger.find("ACTION_STATEMENT"), "");
  }

  // The UPDATE trigger depends on the primary key or, without one, on all constraints.
  private static List<String> readKeys(
      Server server, Connection connection, Relation table, List<Column> columns)
      throws SQLException {
    List<String> primaryKey =
        MariaLayoutReader.primaryKey(connection, table).stream()
            .filter(Column.names(columns)::contains)
            .toList();
    return primaryKey.isEmpty()
        ? constraints(ShowCreateTable.read(server, connection, MariaText.name(table)))
        : primaryKey;
  }

  private static List<String> constraints(ShowCreateTable definition) {
    List<String> parts = new ArrayList<>(definition.columnsMentioning("NOT"));
    definition.indexes().stream()
        .filter(ShowCreateTable.Index::unique)
        .forEach(index -> parts.add("unique " + index.columns() + index.searchable()));
    definition.foreignKeyColumns().forEach(key -> parts.add("foreign " + key));
    return parts;
  }

  // The UPDATE trigger also depends on which columns have ON UPDATE.
  private static String keyMarker(List<String> keys, List<Column> columns) {
    String setOnUpdate =
        columns.stream()
            .filter(column -> column.is(Column.Trait.SET_ON_UPDATE))
            .map(column -> MariaText.quote(column.name()))
            .collect(Collectors.joining());
    return "/* key " + MariaText.hash(keys + setOnUpdate) + " */";
  }

  public static List<String> triggerNames(List<Row> triggers) {
    return triggers.stream().map(row -> row.get("TRIGGER_NAME")).sorted().toList();
  }

  private static String hashColumns(Relation table, List<Column> columns) {
    return MariaText.hash(
        columns.stream()
            .map(column -> MariaText.quote(column.name()) + column.type())
            .collect(Collectors.joining(",", MariaText.name(table), "")));
  }

  /** The start of the name of every trigger that feeds a change table or a subscription. */
  public static String feedPrefix(TrailNames names) {
    return names.name("_feed_");
  }
}
