package io.afterimage.jdbc.history;

import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An undo cannot be done exactly, and nothing has been changed. */
public final class UndoRefusedException extends SQLException {
  private static final long serialVersionUID = 1L;

  private final transient @Nullable List<Undo.MissingValue> missingValues;

  UndoRefusedException(String reason) {
    this(reason, Set.of());
  }

  UndoRefusedException(String reason, Set<Undo.MissingValue> missingValues) {
    super("Afterimage refuses to undo this: " + reason.replaceFirst("[.]$", "") + ".", "55000");
    this.missingValues = List.copyOf(missingValues);
  }

  /** Returns the first 1,000 values that must be {@linkplain Undo#supply supplied}, if any. */
  public List<Undo.MissingValue> missingValues() {
    return missingValues == null ? List.of() : missingValues;
  }
}
