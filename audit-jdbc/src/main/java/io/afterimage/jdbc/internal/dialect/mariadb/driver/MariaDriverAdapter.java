package io.afterimage.jdbc.internal.dialect.mariadb.driver;

import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.DriverAdapter;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.sql.SqlAction;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The behaviour of whichever of the two JDBC drivers the application uses. */
public final class MariaDriverAdapter implements DriverAdapter {
  private final Connector connector;

  public MariaDriverAdapter(Connector connector) {
    this.connector = connector;
  }

  @Override
  public Conventions conventions() {
    return connector.conventions();
  }

  @Override
  public Optional<ResultSet> emptyResult(Connection connection) throws SQLException {
    return connector.emptyResult(connection);
  }

  @Override
  public boolean sendsBatchAsOne(Command command, KeyRequest keys) {
    return command.writes().stream()
        .anyMatch(
            write -> connector.batching(write, keys.wanted()) != Connector.Batching.ONE_BY_ONE);
  }

  @Override
  public boolean stopsBatchAfter(SQLException failure, int size, boolean prepared) {
    return connector.stopsBatchAfter(failure, size, prepared);
  }

  @Override
  public boolean mayCountMergedRowTwice() {
    return true;
  }

  @Override
  public void bindBytes(PreparedStatement statement, int index, byte[] bytes) throws SQLException {
    connector.bindBytes(statement, index, bytes);
  }

  @Override
  public @Nullable SQLWarning warningsOfRewritten(Statement statement) throws SQLException {
    return connector.warningsOfRewritten(statement);
  }

  @Override
  public Optional<SqlAction> switchToSchemaOf(Statement statement) throws SQLException {
    return connector.switchToSchemaOf(statement);
  }
}
