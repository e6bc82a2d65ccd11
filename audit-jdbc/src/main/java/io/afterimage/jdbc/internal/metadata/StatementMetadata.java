package io.afterimage.jdbc.internal.metadata;

import io.afterimage.jdbc.internal.catalog.Catalog;

/** The part of the catalog that one statement can reach. Connections share it while it holds. */
public final class StatementMetadata {
  private static final int BYTES_PER_NAME = 300;

  private final Catalog catalog;
  final Dependencies dependencies;
  final boolean isShared;

  StatementMetadata(Catalog catalog, Dependencies dependencies, boolean isShared) {
    this.catalog = catalog;
    this.dependencies = dependencies;
    this.isShared = isShared;
  }

  public Catalog catalog() {
    return catalog;
  }

  /** False if it shows what only one transaction sees. */
  public boolean isShared() {
    return isShared;
  }

  /** About how many bytes of heap it takes beyond what the cache holds anyway. */
  public long weight() {
    return (long) BYTES_PER_NAME * (dependencies.entries.size() + dependencies.watched.size());
  }
}
