package io.afterimage;

/** A configuration that is unreadable or invalid, or that does not fit the database. */
public final class AuditConfigException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception whose message says where the mistake is and how to correct it. */
  public AuditConfigException(String message) {
    super(message);
  }

  /** Creates an exception for a mistake that another failure revealed. */
  public AuditConfigException(String message, Throwable cause) {
    super(message, cause);
  }
}
