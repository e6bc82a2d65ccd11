package io.afterimage.jdbc.internal.apply;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.Json;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.TableLayout;
import io.afterimage.jdbc.internal.spi.Dialect;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether the rows of one live table are found by a key or by their values, and which
 * values count. One transaction must treat all of a table's rows alike, so it starts again when a
 * decision changes.
 */
public final class RowIdentification {
  private static final Pattern AUTO_UPDATED_NAME =
      Pattern.compile("(?i).*(updat|modif|chang|edit).*");

  /** Signals that the transaction must be retried. Users must never see this exception. */
  public static final class RetryNeeded extends SQLException {
    private static final long serialVersionUID = 1L;

    RetryNeeded(LiveTable table) {
      super(
          "The rows of "
              + table
              + " must be found in another way, so the transaction must be tried again.");
    }
  }

  private final LiveTable table;
  private final Dialect dialect;
  private final boolean keepsOids;
  private boolean byValues;
  private boolean hasUsedKey;
  // The columns that all images so far have had. Null until the first image.
  private @Nullable Set<String> commonColumns;

  RowIdentification(LiveTable table, Dialect dialect, boolean keepsOids) {
    this.table = table;
    this.dialect = dialect;
    this.keepsOids = keepsOids;
  }

  /**
   * Chooses how a change finds its row.
   *
   * @param key the key of the change's entry
   * @param keyless whether that key consists of the recorded values
   * @param image one of the change's images, without values that the entry lacks
   * @param hidden as in {@link RowIdentity}
   */
  public RowIdentity identify(
      List<String> key, boolean keyless, Map<String, @Nullable Object> image, List<String> hidden)
      throws SQLException {
    if (!byValues) {
      Optional<RowIdentity> byKey = byKey(keyless ? List.of() : key, image);
      if (byKey.isPresent()) {
        hasUsedKey = true;
        return byKey.get();
      }
      byValues = true;
      if (hasUsedKey) {
        throw new RetryNeeded(table);
      }
    }
    Set<String> unmatched = new LinkedHashSet<>(hidden);
    for (Map.Entry<LiveColumn, @Nullable Object> value :
        table.columns().byColumn(image).entrySet()) {
      // A large object can only be found by its OID.
      if (value.getKey().type().isLargeObject()
          && (!keepsOids || value.getValue() instanceof String)) {
        unmatched.add(value.getKey().name());
      }
    }
    List<String> telling =
        table.columns().named(List.copyOf(unmatched)).stream()
            .filter(column -> column.isWritable() && !isAutoUpdated(column))
            .map(LiveColumn::name)
            .toList();
    return new RowIdentity(RowIdentity.Kind.VALUES, List.of(), telling);
  }

  private Optional<RowIdentity> byKey(List<String> key, Map<String, @Nullable Object> image)
      throws SQLException {
    Map<String, String> namesInImage = new HashMap<>();
    for (String name : image.keySet()) {
      namesInImage.put(table.columns().get(name).name(), name);
    }
    TableLayout layout = table.withAllColumns().layout();
    for (List<Column> candidate : layout.candidateKeys()) {
      List<String> own = Column.names(candidate);
      if (namesInImage.keySet().containsAll(own)) {
        List<String> names = own.stream().map(it -> requireNonNull(namesInImage.get(it))).toList();
        if (key.isEmpty()) {
          return Optional.of(RowIdentity.unique(names));
        } else if (own.equals(layout.primaryKey()) || key.containsAll(names)) {
          return Optional.of(RowIdentity.unique(key));
        }
      }
    }
    return key.isEmpty()
        ? Optional.empty()
        : Optional.of(new RowIdentity(RowIdentity.Kind.UNCHECKED_KEY, key, List.of()));
  }

  /** Whether the table's rows are now found by their values. */
  public boolean isByValues() {
    return byValues;
  }

  /** Returns the exception to throw when several rows turn out to have the same key. */
  SQLException foundDuplicates(Collection<String> key) {
    if (byValues) {
      return new SQLException(
          "Several rows of " + table + " have the same " + String.join(", ", key) + ".", "21000");
    }
    byValues = true;
    return new RetryNeeded(table);
  }

  /** The values by which a row with this image is found, in the order of the table's columns. */
  Map<String, @Nullable Object> valuesOf(Map<String, @Nullable Object> image, RowIdentity identity)
      throws SQLException {
    Map<LiveColumn, @Nullable Object> given = table.columns().byColumn(image);
    Map<String, @Nullable Object> values = new LinkedHashMap<>();
    for (LiveColumn column : table.columns().all()) {
      if (given.containsKey(column)
          && column.isWritable()
          && !isAutoUpdated(column)
          && !identity.hidden().contains(column.name())) {
        values.put(column.name(), given.get(column));
      }
    }
    return values;
  }

  /**
   * Like {@link #valuesOf}, with only the columns that all of the table's images have. They differ
   * if a column was added between two entries.
   */
  Map<String, @Nullable Object> commonValuesOf(
      Map<String, @Nullable Object> image, RowIdentity identity) throws SQLException {
    Map<String, @Nullable Object> values = valuesOf(image, identity);
    if (commonColumns == null) {
      commonColumns = new HashSet<>(values.keySet());
    } else if (commonColumns.retainAll(values.keySet())) {
      throw new RetryNeeded(table);
    }
    values.keySet().retainAll(commonColumns);
    return values;
  }

  /**
   * Whether a trigger seems to set the column on every update, so that its value cannot identify a
   * row. An {@link AutoUpdatedColumnDetector} cannot tell, because its probes need a key.
   */
  boolean isAutoUpdated(LiveColumn column) {
    String name = column.name();
    return table.triggers().maySetOnUpdate(name)
        && ((column.isTime() && AUTO_UPDATED_NAME.matcher(name).matches())
            || AutoUpdatedColumnDetector.USER_COLUMN_NAME.matcher(name).matches()
            || dialect.fragments().isSearchVector(column.column().type()));
  }

  /** Returns a text that is the same for rows that cannot be told apart by these values. */
  String idOf(Map<String, @Nullable Object> values) throws SQLException {
    List<@Nullable Object> parts = new ArrayList<>(List.of(table.id().schema(), table.id().name()));
    for (Map.Entry<LiveColumn, @Nullable Object> value :
        table.columns().byColumn(values).entrySet()) {
      parts.add(value.getKey().name());
      parts.add(value.getKey().exact(value.getValue()));
    }
    return Json.write(parts);
  }
}
