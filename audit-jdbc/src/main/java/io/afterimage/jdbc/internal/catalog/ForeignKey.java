package io.afterimage.jdbc.internal.catalog;

import io.afterimage.jdbc.internal.scan.Sql;
import java.util.List;
import java.util.Map;

/**
 * A foreign key from a child table to a parent, by their {@link Relation#id}.
 *
 * @param comparisons for each column, the engine's own test that <code>${parent}</code> and <code>
 *     ${child}</code> match; none where that is plain equality
 */
public record ForeignKey(
    String name,
    long child,
    List<String> childColumns,
    long parent,
    List<String> parentColumns,
    Action onDelete,
    Action onUpdate,
    List<String> comparisons) {
  public ForeignKey(
      String name,
      long child,
      List<String> childColumns,
      long parent,
      List<String> parentColumns,
      Action onDelete,
      Action onUpdate) {
    this(name, child, childColumns, parent, parentColumns, onDelete, onUpdate, List.of());
  }

  /** What the database does to the children. */
  public enum Action {
    NONE,
    CASCADE,
    /** SET NULL or SET DEFAULT. */
    SET;

    /** Reads a rule as the information schema spells it. */
    public static Action of(String rule) {
      return rule.equals("CASCADE") ? CASCADE : rule.startsWith("SET") ? SET : NONE;
    }
  }

  /** The test that the key's column at this index matches, given the SQL for both values. */
  public String comparison(int index, String parentValue, String childValue) {
    return comparisons.isEmpty()
        ? parentValue + " = " + childValue
        : Sql.fill(comparisons.get(index), Map.of("parent", parentValue, "child", childValue));
  }

  public boolean acts() {
    return onDelete != Action.NONE || onUpdate != Action.NONE;
  }
}
