package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.spi.Refusal;
import io.afterimage.jdbc.internal.spi.Transaction;
import io.afterimage.jdbc.internal.spi.Triggers;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** H2 has no generated triggers, so asking for them is refused. */
final class H2Triggers implements Triggers {
  @Override
  public List<String> setUp() {
    return List.of();
  }

  @Override
  public List<String> installation(Connection connection, Catalog catalog, AuditedTable table)
      throws Refusal {
    throw new Refusal(
        table.relation(), "trigger capture is not available on H2", "Use capture: proxy");
  }

  @Override
  public List<String> removal(List<Relation> relations) {
    return List.of();
  }

  @Override
  public List<String> tearDown() {
    return List.of();
  }

  @Override
  public boolean run(Connection connection, List<String> script) {
    return true;
  }

  @Override
  public <T extends @Nullable Object> T relyOn(
      Connection connection,
      Transaction transaction,
      Catalog catalog,
      List<Relation> relations,
      Work<T> statement)
      throws SQLException {
    return statement.run();
  }

  @Override
  public boolean checksAfterwards() {
    return false;
  }
}
