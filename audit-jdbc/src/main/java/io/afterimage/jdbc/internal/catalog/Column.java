package io.afterimage.jdbc.internal.catalog;

import io.afterimage.jdbc.internal.scan.Sql;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * A column of a table.
 *
 * @param position the engine's number for it, which a rename keeps
 * @param type the full type as SQL
 * @param encoding the dialect's name for the way in which its values are encoded
 */
public record Column(String name, int position, String type, String encoding, Set<Trait> traits) {
  /** What fills or hides a column. */
  public enum Trait {
    GENERATED,
    IDENTITY,
    /** Its default is not a constant. */
    COMPUTED_DEFAULT,
    /** Assigning NULL gives it its default. */
    DEFAULT_ON_NULL,
    /** It has an ON UPDATE expression. */
    SET_ON_UPDATE,
    /** {@code *} leaves it out. */
    INVISIBLE,
    /** It holds a number that may be that of a large object, which is stored outside the row. */
    LARGE_OBJECT
  }

  public boolean is(Trait trait) {
    return traits.contains(trait);
  }

  /** The same column with or without a trait. */
  public Column with(Trait trait, boolean has) {
    Set<Trait> others = EnumSet.of(trait);
    others.addAll(traits);
    if (!has) {
      others.remove(trait);
    }
    return new Column(name, position, type, encoding, Set.copyOf(others));
  }

  /** The name in standard quotes. */
  public String sql() {
    return Sql.quote(name);
  }

  public static List<String> names(List<Column> columns) {
    return columns.stream().map(Column::name).toList();
  }
}
