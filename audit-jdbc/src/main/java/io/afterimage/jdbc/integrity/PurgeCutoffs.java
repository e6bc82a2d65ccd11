package io.afterimage.jdbc.integrity;

import io.afterimage.internal.Retention;
import io.afterimage.internal.Settings;
import io.afterimage.internal.TableRule;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TableMatcher;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.history.RowAddress;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.Period;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Computes each table's cutoff, the time before which its entries are purged, and refuses one that
 * looks like a mistake.
 */
final class PurgeCutoffs {
  private static final Duration SHORTEST_UNFORCED = Duration.ofDays(7);
  private static final Duration CLOCK_DIFFERENCE = Duration.ofMinutes(5);
  // Every database can store this time.
  private static final Instant EARLIEST = Instant.parse("1000-01-01T00:00:00Z");
  private static final String FORCE = "add --force (in Java, Purge.force())";

  final Map<TableId, Instant> byTable =
      new TreeMap<>(Comparator.comparing(TableId::toString).thenComparing(TableId::name));

  private final Settings settings;
  private final Purge purge;
  private final Instant now;
  private final Map<TableId, TableRule> rules = new HashMap<>();
  private final List<TableId> withoutRetention = new ArrayList<>();

  PurgeCutoffs(Connection connection, Trail trail, Catalog catalog, Purge purge)
      throws SQLException {
    this.settings = trail.settings();
    this.purge = purge;
    this.now = trail.dialect().types().now(connection);
    catalog
        .auditedTables()
        .forEach(table -> rules.put(TableId.of(table.relation()), catalog.ruleOf(table)));
    Set<TableId> tables = new LinkedHashSet<>();
    for (String name : purge.tables) {
      tables.add(RowAddress.table(connection, trail, name));
    }
    if (tables.isEmpty()) {
      tables.addAll(new ShapeReader(trail).tables(connection));
      tables.addAll(rules.keySet());
    }
    List<String> ownSchema =
        Optional.ofNullable(TrailNames.defaultSchema(connection)).stream().toList();
    TableMatcher byName = new TableMatcher(settings, ownSchema, any -> false);
    for (TableId table : tables) {
      // The catalog no longer lists a dropped table.
      rules.computeIfAbsent(table, byName::ruleFor);
      Instant cutoff = purge.cutoff != null ? purge.cutoff.apply(now) : retainedSince(table);
      if (cutoff == null) {
        withoutRetention.add(table);
      } else if (cutoff.isAfter(now.plus(CLOCK_DIFFERENCE))) {
        throw new IllegalArgumentException(
            cutoff + " is yet to come, so all entries would be purged.");
      } else if (cutoff.isAfter(EARLIEST)) {
        byTable.put(table, cutoff.truncatedTo(ChronoUnit.MICROS));
      }
    }
    if (!withoutRetention.isEmpty()
        && (!purge.tables.isEmpty() || withoutRetention.size() == tables.size())) {
      throw new IllegalArgumentException(
          "The configuration has no retention for %s. Set one there, or give an age, as in --older-than 400d."
              .formatted(purge.tables.isEmpty() ? "any table" : withoutRetention.get(0)));
    }
  }

  /**
   * The start of the table's retention period. Null if the table has no retention or is not in the
   * configuration.
   */
  private @Nullable Instant retainedSince(TableId table) {
    TableRule rule = rules.get(table);
    Retention retention = rule == null ? null : settings.retentionOf(rule);
    if (retention == null) {
      return null;
    }
    Period period = retention.period();
    return period == null ? Instant.MIN : Purge.minus(now, period);
  }

  boolean isConfigured(TableId table) {
    return rules.containsKey(table);
  }

  /** Returns why the purge is refused without {@link Purge#force}, or empty if it may run. */
  Optional<String> refusal() {
    for (Map.Entry<TableId, Instant> each : byTable.entrySet()) {
      Instant retained = retainedSince(each.getKey());
      if (!purge.overridesRetention && retained != null && each.getValue().isAfter(retained)) {
        return Optional.of(
            "The limit is shorter than the configured retention of %s. Name only other tables, or %s."
                .formatted(each.getKey(), FORCE));
      } else if (!purge.allowsLastWeek && each.getValue().isAfter(now.minus(SHORTEST_UNFORCED))) {
        return Optional.of(
            "The limit for %s, %s, is less than a week ago. If that is meant, %s."
                .formatted(each.getKey(), each.getValue().truncatedTo(ChronoUnit.SECONDS), FORCE));
      }
    }
    return Optional.empty();
  }

  List<TableId> withoutRetention() {
    return withoutRetention;
  }

  /** The tables, grouped by cutoff. */
  Map<Instant, Set<TableId>> groups() {
    Map<Instant, Set<TableId>> groups = new TreeMap<>();
    byTable.forEach(
        (table, cutoff) -> groups.computeIfAbsent(cutoff, first -> new HashSet<>()).add(table));
    return groups;
  }
}
