package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Capture;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A table with the configuration applied: which of its columns and changes are recorded.
 *
 * @param key the columns of an entry's {@code row_key}
 * @param keyless whether the table has no usable key, so that its recorded values serve as one
 * @param coversChildTables whether rows of inheriting tables are recorded under this table's name
 * @param recorded the columns whose values an image holds
 * @param masked the columns of which an entry says only whether they changed
 * @param changes the kinds of change that get entries
 * @param recordsNewColumns whether a column that is added later may be recorded, whatever its name
 * @param capture whether the wrapper or triggers are configured to record it
 * @param problem why no write to it can be recorded, or null
 */
public record AuditedTable(
    Relation relation,
    TableLayout layout,
    List<Column> key,
    boolean keyless,
    boolean coversChildTables,
    List<Column> recorded,
    List<Column> masked,
    Set<ChangeKind> changes,
    boolean skipUnchanged,
    boolean recordsNewColumns,
    Capture capture,
    Shape shape,
    @Nullable Problem problem) {

  /**
   * On PostgreSQL, a string in a keyless table's key is cut after this many characters. The memory
   * that the trail's index needs to insert a key grows with the square of its length.
   */
  public static final int MAX_KEY_CHARACTERS = 32_768;

  /** Why writes to a table are refused, and what the user can do about it. */
  public record Problem(String cause, String remedy) {}

  /**
   * Describes any table, audited or not, so that all its columns can be read. A large object is
   * read as its id.
   */
  public static AuditedTable withAllColumns(Relation relation, TableLayout layout) {
    return limitedTo(relation, layout, name -> true);
  }

  /** As {@link #withAllColumns}, with only the wanted columns in an image. */
  public static AuditedTable limitedTo(
      Relation relation, TableLayout layout, Predicate<String> wanted) {
    List<Column> all =
        layout.columns().stream()
            .filter(it -> wanted.test(it.name()))
            .map(it -> it.with(Column.Trait.LARGE_OBJECT, false))
            .toList();
    List<Column> key =
        layout.primaryKey().isEmpty() ? all.subList(0, 1) : layout.primaryKeyColumns();
    return new AuditedTable(
        relation,
        layout,
        key,
        /* keyless= */ false,
        /* coversChildTables= */ false,
        all,
        List.of(),
        Set.of(),
        false,
        true,
        Capture.PROXY,
        Shape.of(relation, layout, Set.of(), false, key, false, all, List.of()),
        null);
  }

  /**
   * The recorded columns whose large objects go into an image. A key column holds just the object's
   * id.
   */
  public List<Column> largeObjects() {
    return recorded.stream()
        .filter(column -> column.is(Column.Trait.LARGE_OBJECT) && !key.contains(column))
        .toList();
  }

  /** The key of a keyless table. A large object is left out, since a key holds only its id. */
  static List<Column> keyOfValues(List<Column> recorded) {
    return recorded.stream().filter(column -> !column.is(Column.Trait.LARGE_OBJECT)).toList();
  }

  /**
   * Whether a constraint ensures that no two rows have the same key. A parent's constraints do not
   * apply to the tables that inherit from it.
   */
  public boolean hasUniqueKey() {
    return !coversChildTables && layout.candidateKeys().stream().anyMatch(key::containsAll);
  }

  /** The masked and the excluded columns. */
  public List<Column> hidden() {
    return layout.columns().stream()
        .filter(column -> !recorded.contains(column) && !key.contains(column))
        .toList();
  }

  /** Whether entries show every column, including any that is added later. */
  public boolean showsAllColumns() {
    return recordsNewColumns && hidden().isEmpty();
  }

  public boolean records(ChangeKind change) {
    return changes.contains(change);
  }

  public boolean recordsAny(Set<ChangeKind> others) {
    return !Collections.disjoint(changes, others);
  }

  /** A value that changes whenever the table's capture triggers must be generated again. */
  public String signature() {
    return signature(shape.id(), recordsNewColumns);
  }

  /**
   * The signature ends in the stored format's number, so that an upgrade replaces the older
   * format's triggers.
   */
  public static String signature(long shape, boolean recordsNewColumns) {
    return shape + (recordsNewColumns ? "r" : "m") + TrailNames.FORMAT;
  }

  /** Whether a {@link #signature()} is that of triggers of the present stored format. */
  public static boolean isOfPresentFormat(String signature) {
    return signature.endsWith("r" + TrailNames.FORMAT)
        || signature.endsWith("m" + TrailNames.FORMAT);
  }

  /** The same table without these kinds of change, which triggers record. */
  AuditedTable without(Set<ChangeKind> others) {
    Set<ChangeKind> remaining = EnumSet.noneOf(ChangeKind.class);
    changes.stream().filter(change -> !others.contains(change)).forEach(remaining::add);
    return new AuditedTable(
        relation,
        layout,
        key,
        keyless,
        coversChildTables,
        recorded,
        masked,
        remaining,
        skipUnchanged,
        recordsNewColumns,
        capture,
        shape,
        problem);
  }

  @Override
  public String toString() {
    return relation.toString();
  }
}
