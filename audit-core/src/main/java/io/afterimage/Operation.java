package io.afterimage;

/** What an {@link AuditEntry} records. */
public enum Operation {
  /** A new row. The entry has no before image. */
  INSERT,
  /** A row that was updated. The entry has both images. */
  UPDATE,
  /** A removed row. The entry has no after image. */
  DELETE,
  /** A row as it stood when a baseline was taken. The entry has no before image. */
  SNAPSHOT
}
