package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Operation;
import io.afterimage.jdbc.internal.scan.Change;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A table together with what its entries hold.
 *
 * @param recorded the columns of an image
 * @param masked the columns of which an entry says only whether they changed
 * @param problem why no write to it can be recorded, if so
 */
public record AuditedTable(
    Relation relation,
    Layout layout,
    List<Column> key,
    List<Column> recorded,
    List<Column> masked,
    Set<Operation> operations,
    boolean skipUnchanged,
    Shape shape,
    @Nullable Problem problem) {

  /** A cause of refusals and its remedy. */
  public record Problem(String cause, String remedy) {}

  /** Whether the database guarantees that the key finds one row. */
  public boolean keyIsUnique() {
    return !layout.primaryKey().isEmpty()
        && key.stream().map(Column::name).toList().containsAll(layout.primaryKey());
  }

  public boolean records(Change change) {
    return operations.contains(
        switch (change) {
          case INSERT -> Operation.INSERT;
          case UPDATE -> Operation.UPDATE;
          case DELETE, TRUNCATE -> Operation.DELETE;
        });
  }

  public boolean recordsAll() {
    return Arrays.stream(Change.values()).allMatch(this::records);
  }

  public boolean recordsAny(Set<Change> changes) {
    return changes.stream().anyMatch(this::records);
  }

  @Override
  public String toString() {
    return relation.toString();
  }
}
