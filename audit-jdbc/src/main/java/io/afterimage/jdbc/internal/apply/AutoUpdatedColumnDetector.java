package io.afterimage.jdbc.internal.apply;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.value.LosslessFit;
import io.afterimage.jdbc.internal.value.ValueEquality;
import io.afterimage.jdbc.internal.value.ValueType;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds a table's auto-updated columns: those that the database sets whenever a row is updated.
 * Examples are an {@code updated_at} time, a user, a revision or transaction number, and a derived
 * value such as a search vector. A trigger's code does not reliably show them, so this class
 * probes: it runs trial updates and rolls them back.
 */
final class AutoUpdatedColumnDetector {
  private static final String SAVEPOINT = "afterimage_probe";
  // A trigger may skip some rows, so a column is probed again if a probe shows nothing.
  private static final int MAX_PROBES = 5;
  static final Pattern USER_COLUMN_NAME =
      Pattern.compile("(?i).*(updated?|modified|changed|edited)_?(by|user).*");
  private static final long QUARTER_HOUR = Duration.ofMinutes(15).toSeconds();

  /** Whether the database sets a column by itself. */
  enum Kind {
    ORDINARY,
    /** The database sets it unless the update does, as with ON UPDATE CURRENT_TIMESTAMP. */
    SET_BY_DEFAULT,
    /** The database overwrites whatever value the update assigns. */
    OVERWRITTEN
  }

  /**
   * A row to probe with.
   *
   * @param live the row as it is now
   * @param other different values that the probe can assign
   * @param found the row before this transaction wrote it
   */
  record Sample(
      Map<String, @Nullable Object> key,
      Map<String, @Nullable Object> live,
      Map<String, @Nullable Object> other,
      Map<String, @Nullable Object> found) {}

  private final LiveTable table;
  private final Dialect dialect;
  private final Map<String, Kind> known = new HashMap<>();
  private final Map<String, Integer> probes = new HashMap<>();
  private final Map<Operation, Set<String>> leftByOperation = new EnumMap<>(Operation.class);

  AutoUpdatedColumnDetector(LiveTable table, Dialect dialect) {
    this.table = table;
    this.dialect = dialect;
  }

  /**
   * The overwritten columns in which writes of this operation have kept the trigger's value. Other
   * classes add to this set.
   */
  Set<String> leftToTriggers(Operation operation) {
    return leftByOperation.computeIfAbsent(operation, unused -> new LinkedHashSet<>());
  }

  Set<String> overwritten() {
    return known.keySet().stream()
        .filter(column -> known.get(column) == Kind.OVERWRITTEN)
        .collect(Collectors.toSet());
  }

  /**
   * Classifies a column, probing it if a trigger may set it.
   *
   * @param mayBeRevision whether a column that each update increments counts as a revision number.
   *     It does not if the application has also assigned it: then it is data that a trigger adjusts
   */
  Kind of(Connection connection, String name, Sample sample, boolean mayBeRevision)
      throws SQLException {
    LiveColumn column = table.columns().get(name);
    Kind kind = known.getOrDefault(name, Kind.ORDINARY);
    if (kind == Kind.ORDINARY
        && table.triggers().maySetOnUpdate(name)
        && canProbe(column, sample)
        && probes.merge(name, 1, (count, one) -> Math.min(count + one, MAX_PROBES + 1))
            <= MAX_PROBES) {
      kind = probe(connection, column, sample, mayBeRevision);
      known.put(name, kind);
    }
    return kind == Kind.ORDINARY && column.column().is(Column.Trait.SET_ON_UPDATE)
        ? Kind.SET_BY_DEFAULT
        : kind;
  }

  private boolean canProbe(LiveColumn column, Sample sample) {
    return column.isWritable()
        && !column.type().isLargeObject()
        && !sample.key().containsKey(column.name());
  }

  private Kind probe(Connection connection, LiveColumn column, Sample sample, boolean mayBeRevision)
      throws SQLException {
    String name = column.name();
    Object old = sample.live().get(name);
    Object other = sample.other().get(name);
    Map<String, @Nullable Object> rest = new LinkedHashMap<>();
    for (String each : table.columns().differences(sample.live(), sample.other())) {
      if (!each.equals(name) && canProbe(table.columns().get(each), sample)) {
        rest.put(each, sample.other().get(each));
      }
    }
    List<@Nullable Object> whenAssigned =
        update(connection, sample, Collections.singletonMap(name, other), name, 2);
    List<@Nullable Object> whenNotAssigned =
        update(
            connection,
            sample,
            rest.isEmpty() ? Collections.singletonMap(name, old) : rest,
            name,
            1);
    Object byItself = whenNotAssigned.isEmpty() ? old : whenNotAssigned.get(0);
    boolean moves = !ValueEquality.test(byItself, old);
    if (mayBeRevision
        && (isNext(old, byItself) || addsOne(connection, sample, name, whenAssigned))) {
      return Kind.OVERWRITTEN;
    }
    if (whenAssigned.isEmpty() || column.holds(whenAssigned.get(0), other)) {
      return moves && isNow(column, byItself, old) ? Kind.SET_BY_DEFAULT : Kind.ORDINARY;
    }
    Object first = whenAssigned.get(0);
    // A trigger that limits how far one update may move a value also gives two different results.
    boolean newEachTime =
        !ValueEquality.test(first, whenAssigned.get(1))
            && (moves || (rest.isEmpty() && mayBeRevision));
    boolean followsOtherColumns = moves && ValueEquality.test(first, old);
    // A column that stays at today's date may have been set by a trigger, or protected by one.
    Object found = sample.found().get(name);
    boolean isKept = ValueEquality.test(first, found) && table.triggers().mayKeepOnUpdate(name);
    return newEachTime
            || followsOtherColumns
            || (!isKept && isNow(column, first, found))
            || (first != null
                && dialect.operations().isTransactionId(connection, LosslessFit.text(first)))
            || dialect.fragments().isSearchVector(column.column().type())
            || USER_COLUMN_NAME.matcher(name).matches()
            || isUser(connection, first)
        ? Kind.OVERWRITTEN
        : Kind.ORDINARY;
  }

  /** Whether a trigger adds one to any number that it is given. One sample could be chance. */
  private boolean addsOne(
      Connection connection, Sample sample, String column, List<@Nullable Object> whenAssigned)
      throws SQLException {
    if (whenAssigned.isEmpty() || !isNext(sample.other().get(column), whenAssigned.get(0))) {
      return false;
    }
    BigDecimal higher =
        ((BigDecimal) Objects.requireNonNull(whenAssigned.get(0))).add(BigDecimal.TEN);
    return update(connection, sample, Map.of(column, higher), column, 1).stream()
        .anyMatch(result -> isNext(higher, result));
  }

  /**
   * Runs the same update several times, rolls back, and returns the column's value after each. The
   * list is empty if the database rejects the update.
   */
  private List<@Nullable Object> update(
      Connection connection,
      Sample sample,
      Map<String, @Nullable Object> values,
      String column,
      int times)
      throws SQLException {
    List<@Nullable Object> results = new ArrayList<>();
    Jdbc.execute(connection, dialect.fragments().savepoint(SAVEPOINT));
    try {
      for (int i = 0; i < times; i++) {
        table.assign(connection, sample.key(), table.columns().byColumn(values));
        Map<String, @Nullable Object> row = table.find(connection, sample.key());
        results.add(row == null ? null : row.get(column));
      }
    } catch (SQLException e) {
      if (Jdbc.isOutage(e) || String.valueOf(e.getSQLState()).startsWith("40")) {
        throw e;
      }
      results.clear();
    }
    Jdbc.execute(connection, dialect.fragments().rollbackTo(SAVEPOINT));
    dialect.session().releaseSavepoint(connection, SAVEPOINT);
    return results;
  }

  // Some engines add the client's host to the name.
  private boolean isUser(Connection connection, @Nullable Object value) throws SQLException {
    String user = Jdbc.strings(connection, dialect.fragments().userQuery()).get(0);
    return value instanceof String text
        && text.replaceFirst("@.*", "").equals(user.replaceFirst("@.*", ""));
  }

  static boolean isNext(@Nullable Object number, @Nullable Object next) {
    return number instanceof BigDecimal one && ValueEquality.test(one.add(BigDecimal.ONE), next);
  }

  /** Whether the database has just set the column to the present time, in whatever zone. */
  static boolean isNow(LiveColumn column, @Nullable Object value, @Nullable Object earlier) {
    Instant time = value == null ? null : timeOf(column, value);
    if (time == null) {
      return false;
    }
    long seconds = Duration.between(time, Instant.now()).toSeconds();
    if (Math.abs(seconds) > Duration.ofHours(40).toSeconds()) {
      return false;
    }
    // A column without fractions shows no change within one second, nor a date within one day.
    return !ValueEquality.test(value, earlier)
        || column.type().kind() == ValueType.Kind.DATE
        || (time.equals(time.truncatedTo(ChronoUnit.SECONDS))
            && Math.floorMod(seconds + 1, QUARTER_HOUR) <= 3);
  }

  private static @Nullable Instant timeOf(LiveColumn column, Object value) {
    if (value instanceof BigDecimal number) {
      long count = number.longValue();
      return count > Integer.MAX_VALUE * 100L
          ? Instant.ofEpochMilli(count)
          : Instant.ofEpochSecond(Math.max(0, count));
    }
    try {
      return switch (column.type().kind()) {
        case INSTANT -> OffsetDateTime.parse(LosslessFit.text(value)).toInstant();
        case TIMESTAMP -> LocalDateTime.parse(LosslessFit.text(value)).toInstant(ZoneOffset.UTC);
        case DATE ->
            LocalDate.parse(LosslessFit.text(value)).atStartOfDay().toInstant(ZoneOffset.UTC);
        default -> null;
      };
    } catch (DateTimeException e) {
      return null;
    }
  }
}
