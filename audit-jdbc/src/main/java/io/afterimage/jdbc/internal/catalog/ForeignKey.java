package io.afterimage.jdbc.internal.catalog;

import java.util.List;

/** A foreign key from a child table to a parent, by their {@link Relation#id}. */
public record ForeignKey(
    String name,
    long child,
    List<String> childColumns,
    long parent,
    List<String> parentColumns,
    Action onDelete,
    Action onUpdate) {

  /** What the database does to the children. */
  public enum Action {
    NONE,
    CASCADE,
    /** SET NULL or SET DEFAULT. */
    SET
  }

  boolean acts() {
    return onDelete != Action.NONE || onUpdate != Action.NONE;
  }
}
