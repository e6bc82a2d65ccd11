package io.afterimage.jdbc.internal.apply;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The state of the rows with equal values in a {@link MultisetSimulation}. */
final class ExpectedGroup implements Serializable {
  private static final long serialVersionUID = 1L;

  /** The {@link RowIdentification#idOf id} of the values. */
  final String id;

  final LinkedHashMap<String, @Nullable Object> values;

  /** The first change that names the values, without its images. */
  final StoredChange first;

  /** The columns in which the rows may differ. */
  final ArrayList<String> hidden;

  /** The rows before any write. */
  final EqualRows found;

  /** How many of the rows that were found no change has taken yet. */
  long untouched;

  /** How many rows that earlier statements have brought here are still here. */
  long settled;

  /** How many rows the statement {@link #arrivedIn} has brought here. */
  long arrived;

  long arrivedIn;

  /** The hidden values of the rows, unless they are {@link #mixed}. Null before the first row. */
  @Nullable HashMap<String, @Nullable String> hiddenValues;

  /** Whether rows with different hidden values have been in this group. */
  boolean mixed;

  /** The change that some of the mixed rows have had, and that all the others must get too. */
  @Nullable String unfinishedChange;

  /** Whether it matters which of the rows a change takes. */
  boolean ambiguous;

  /** An image from which a row can be inserted with nothing lost, if one is known. */
  @Nullable LinkedHashMap<String, @Nullable Object> image;

  /** How many rows the writes should add, less those that they should remove. */
  long intended;

  /** The same for what an undo's entries show so far. */
  long recorded;

  ExpectedGroup(
      String id,
      Map<String, @Nullable Object> values,
      RowChange first,
      List<String> hidden,
      EqualRows found) {
    this.id = id;
    this.values = new LinkedHashMap<>(values);
    this.first = StoredChange.of(first.as(first.operation(), Map.of(), Map.of()));
    this.hidden = new ArrayList<>(hidden);
    this.found = found;
    this.untouched = found.count();
    this.hiddenValues = found.count() == 0 ? null : new HashMap<>(found.hidden());
    this.mixed = found.mixed();
  }

  /**
   * Remembers that a change takes one of the rows. A write cannot choose among mixed rows, so that
   * is safe only if all of them get the same change.
   *
   * @param left how many rows remain that the same write could have found
   */
  void choose(String change, long left) {
    if (mixed) {
      ambiguous |= unfinishedChange != null && !unfinishedChange.equals(change);
      unfinishedChange = left == 0 ? null : change;
    }
  }

  /**
   * Remembers the hidden values of a row that arrives.
   *
   * @param defaultsDiffer whether a value that a new row lacks counts as NULL, and not as any value
   */
  void addHidden(EqualRows row, boolean defaultsDiffer) {
    Map<String, @Nullable String> others = hiddenValues;
    mixed |= row.mixed();
    if (others == null) {
      hiddenValues = new HashMap<>(row.hidden());
      return;
    }
    for (String name : hidden) {
      if (defaultsDiffer || (others.containsKey(name) && row.hidden().containsKey(name))) {
        mixed |= !Objects.equals(others.get(name), row.hidden().get(name));
      }
    }
  }
}
