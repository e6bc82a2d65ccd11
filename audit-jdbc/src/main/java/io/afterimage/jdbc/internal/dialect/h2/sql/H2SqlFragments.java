package io.afterimage.jdbc.internal.dialect.h2.sql;

import io.afterimage.jdbc.internal.dialect.h2.driver.H2Session;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.SqlFragments;
import java.util.Optional;

/** H2's syntax for the SQL that shared code builds. */
public final class H2SqlFragments implements SqlFragments {

  @Override
  public String userQuery() {
    return "SELECT " + H2Text.USER;
  }

  @Override
  public String usingIndex(String index) {
    return " USE INDEX (" + Sql.quote(index) + ")";
  }

  // CURRENT_TIMESTAMP will not do, because H2 freezes it at its first use in a transaction.
  @Override
  public String timeOfInsert() {
    return "COALESCE((%s), CURRENT_TIMESTAMP)"
        .formatted(H2Session.selectFromThisSession("EXECUTING_STATEMENT_START"));
  }

  @Override
  public String oneRowWhere(String table, String condition) {
    return "WHERE _ROWID_ = (SELECT _ROWID_ FROM %s WHERE %s%s)"
        .formatted(table, condition, limit(1));
  }

  @Override
  public Optional<String> hasRowId() {
    return Optional.of("_ROWID_ = CAST(? AS BIGINT)");
  }
}
