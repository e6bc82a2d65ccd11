package io.afterimage.jdbc.internal.history;

import io.afterimage.internal.NearestName;
import io.afterimage.internal.SubscriptionRule;
import io.afterimage.internal.config.SubscriptionDraft;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.StoredShape;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.store.OwnTransactions;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Identifies a row in the trail, by its table and its {@link KeyText}. */
public record RowAddress(TableId table, String key) {

  /** Finds a table that has been audited, by its name as it is configured or as it is printed. */
  public static TableId table(Connection connection, Trail trail, String written)
      throws SQLException {
    ShapeReader shapes = new ShapeReader(trail);
    List<TableId> known = shapes.tables(connection);
    List<TableId> printed = known.stream().filter(it -> it.toString().equals(written)).toList();
    if (printed.size() == 1) {
      return printed.get(0);
    }
    SubscriptionRule.Qualified name = SubscriptionDraft.qualified(written, "the table");
    shapes.requireConfigured(connection, name.name().text());
    List<TableId> found =
        known.stream().filter(table -> name.matches(table.schema(), table.name())).toList();
    List<TableId> exact =
        found.stream().filter(it -> it.name().equals(name.name().text())).toList();
    // Letter case tells two tables of one schema apart, but never chooses a schema.
    if (exact.size() == 1 && found.stream().map(TableId::schema).distinct().count() == 1) {
      return exact.get(0);
    }
    if (found.isEmpty()) {
      shapes.requireRecentlyUsed(connection, name.name().text());
    }
    if (found.size() != 1) {
      throw new IllegalArgumentException(
          found.isEmpty()
              ? "The trail knows no table "
                  + written
                  + "."
                  + NearestName.hint(name.name().text(), known.stream().map(TableId::name).toList())
              : written + " could mean any of " + found + ". Name one of them.");
    }
    return found.get(0);
  }

  /**
   * Converts a key that a user gave to the text that the table's entries have. The user may give
   * Java values, their texts, or the whole key as it is printed, such as {@code [7,"de"]}.
   */
  public static RowAddress of(
      Connection connection, Trail trail, ShapeReader shapes, String written, List<?> key)
      throws SQLException {
    TableId table = table(connection, trail, written);
    List<StoredShape> latestFirst =
        shapes.timeline(connection, table).descendingMap().values().stream().distinct().toList();
    // A keyless table's key has values of any type, which only its printed form can spell.
    if (latestFirst.stream().anyMatch(StoredShape::keyless)
        && key.size() == 1
        && key.get(0) instanceof String text
        && new RowAddress(table, text).hasEntries(connection, trail)) {
      return new RowAddress(table, text);
    }
    Set<String> literal = spellings(connection, trail, latestFirst, key);
    Set<String> printed = new LinkedHashSet<>();
    if (key.size() == 1 && key.get(0) instanceof String text && text.matches("(?s)\\[.*]")) {
      printed = spellings(connection, trail, latestFirst, KeyText.printedParts(text));
      // An erased key is a pseudonym that does not fit the key's type, so try the text as it is.
      if (new RowAddress(table, text).hasEntries(connection, trail)) {
        printed.add(text);
      }
    } else if (literal.isEmpty() && key.size() == 1 && key.get(0) instanceof String text) {
      // The HTML report prints keys without the brackets.
      printed = spellings(connection, trail, latestFirst, KeyText.printedParts("[" + text + "]"));
    }
    List<String> candidates = Stream.concat(literal.stream(), printed.stream()).toList();
    if (candidates.isEmpty()) {
      StoredShape shape = latestFirst.get(0);
      throw new IllegalArgumentException(
          "That is no key of %s, whose key is %s."
              .formatted(
                  table,
                  shape.key().stream()
                      .map(column -> column + " " + shape.types().get(column))
                      .collect(Collectors.joining(", "))));
    }
    for (String candidate : candidates.size() == 1 ? List.<String>of() : candidates) {
      RowAddress address = new RowAddress(table, candidate);
      if (address.hasEntries(connection, trail)) {
        return address;
      }
    }
    // A text key may itself look like a printed one.
    RowAddress first = new RowAddress(table, candidates.get(0));
    return literal.isEmpty() || printed.isEmpty() || LiveRows.exists(connection, trail, first)
        ? first
        : new RowAddress(table, printed.iterator().next());
  }

  private static Set<String> spellings(
      Connection connection, Trail trail, List<StoredShape> shapes, List<?> key)
      throws SQLException {
    Set<String> spellings = new LinkedHashSet<>();
    for (StoredShape shape : shapes) {
      spellings.addAll(KeyText.candidates(connection, trail.dialect().types(), shape, key));
    }
    return spellings;
  }

  public boolean hasEntries(Connection connection, Trail trail) throws SQLException {
    return entries(trail).exists(connection) || entriesMovingAway(trail).exists(connection);
  }

  /**
   * Returns " Did you mean ...?" if an entry has this key in another letter case, and otherwise "".
   */
  public String hint(Connection connection, Trail trail) throws SQLException {
    // The search reads all of the table's entries, so it is left out for a key without letters.
    String similar =
        key.codePoints().anyMatch(Character::isLetter)
            ? EntryScan.all(trail).of(table).inOtherCase(connection, "row_key", key)
            : null;
    return similar == null || similar.equals(key) ? "" : " Did you mean " + similar + "?";
  }

  /**
   * Gives the visitor all observations of this key from one snapshot: first the live rows, unless
   * {@code live} is null, and then the entries in id order.
   */
  public void observe(
      Connection connection,
      Trail trail,
      @Nullable AuditedTable live,
      ObservationGrouper.Visitor visitor)
      throws SQLException {
    if (live == null) {
      observeEntries(connection, trail, visitor);
      return;
    }
    LiveRows rows = new LiveRows(connection, trail, live);
    long shape = live.shape().id();
    OwnTransactions.run(
        connection,
        trail.dialect().operations().snapshotIsolation(),
        () -> {
          rows.forEachUnder(
              connection,
              key,
              row -> visitor.accept(KeyObservation.live(table, shape, key, row.row())));
          observeEntries(connection, trail, visitor);
          return true;
        });
  }

  private void observeEntries(
      Connection connection, Trail trail, ObservationGrouper.Visitor visitor) throws SQLException {
    entries(trail)
        .forwardsWith(
            entriesMovingAway(trail),
            connection,
            entry -> {
              for (KeyObservation observation : KeyObservation.of(entry)) {
                if (observation.key().equals(key)) {
                  visitor.accept(observation);
                }
              }
              return true;
            });
  }

  /** The entries whose {@code row_key} is this key. */
  public EntryScan entries(Trail trail) {
    return EntryScan.all(trail).and("row_key = ?", key).of(table);
  }

  /** The entries that change a row's key from this one to another. */
  public EntryScan entriesMovingAway(Trail trail) {
    return EntryScan.all(trail).and("old_row_key = ?", key).of(table);
  }
}
