package io.afterimage.jdbc.internal.dialect.postgres;

public final class PostgresDialect {
  public static io.afterimage.jdbc.internal.spi.Dialect create(
      java.sql.Connection c, io.afterimage.jdbc.internal.store.TrailNames n) {
    return null;
  }
}
