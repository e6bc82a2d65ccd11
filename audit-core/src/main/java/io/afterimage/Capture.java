package io.afterimage;

/** Who records a table's changes. */
public enum Capture {
  /** The wrapper. Nothing is installed on the table, and other clients' writes are not seen. */
  PROXY,
  /** Triggers that the library installs. They also see other clients, routines and views. */
  TRIGGER
}
