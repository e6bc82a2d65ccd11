package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.capture.Call;
import io.afterimage.jdbc.internal.capture.Session;
import io.afterimage.jdbc.internal.scan.Change;
import io.afterimage.jdbc.internal.spi.Outcome.Rows;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One or more of the driver's result sets, read one after another, without our own columns. */
final class AuditResultSet extends ForwardingResultSet {
  private final AuditConnection connection;
  private final List<Rows> parts;
  private final @Nullable Call query;
  private @Nullable AuditStatement<?> statement;
  private @Nullable VisibleColumns columns;
  private int part;
  private long passed;
  private boolean exhausted;

  AuditResultSet(AuditStatement<?> statement, @Nullable Call query, List<Rows> parts) {
    super(parts.get(0).set());
    this.connection = statement.connection;
    this.statement = statement;
    this.query = query;
    this.parts = parts;
  }

  /** For rows that the driver made with a statement of its own, or with none. */
  AuditResultSet(AuditConnection connection, ResultSet rows) {
    super(rows);
    this.connection = connection;
    this.query = null;
    this.parts = List.of(new Rows(rows, 0));
  }

  boolean wraps(ResultSet rows) {
    return parts.get(0).set().equals(rows);
  }

  @Override
  int visible(int column) throws SQLException {
    return parts.get(part).hiddenColumns() == 0 ? column : columns().visible(column);
  }

  @Override
  <T> T guard(T value, Class<T> type) throws SQLException {
    return connection.guard(value, type);
  }

  private VisibleColumns columns() throws SQLException {
    if (columns == null) {
      columns = new VisibleColumns(delegate.getMetaData(), parts.get(part).hiddenColumns());
    }
    return columns;
  }

  @Override
  public ResultSetMetaData getMetaData() throws SQLException {
    return parts.get(part).hiddenColumns() == 0 ? delegate.getMetaData() : columns();
  }

  @Override
  public int findColumn(String label) throws SQLException {
    int column = delegate.findColumn(label);
    if (visible(column) != column) {
      // No column has this label, so the driver rejects it in its own words.
      return delegate.findColumn(label + '\0');
    }
    return column;
  }

  @Override
  public boolean next() throws SQLException {
    while (!delegate.next()) {
      if (part == parts.size() - 1) {
        exhausted = true;
        return false;
      }
      delegate = parts.get(++part).set();
      columns = null;
    }
    passed++;
    return true;
  }

  /** The number of its rows, which uses up those that are left. */
  long countToEnd() throws SQLException {
    if (delegate.getType() != TYPE_FORWARD_ONLY) {
      return delegate.last() ? delegate.getRow() : 0;
    }
    while (!exhausted) {
      next();
    }
    return passed;
  }

  @Override
  public @Nullable Statement getStatement() throws SQLException {
    Statement ofDriver = delegate.getStatement();
    if (statement == null && ofDriver != null) {
      statement = new AuditStatement<>(connection, ofDriver);
    }
    return statement;
  }

  @Override
  public void close() throws SQLException {
    if (statement != null) {
      statement.closing(this);
    }
    release();
    if (statement != null) {
      statement.closed(this);
    }
  }

  /** Closes it without that counting as the completion of its statement. */
  void release() throws SQLException {
    for (Rows rows : parts) {
      rows.set().close();
    }
  }

  @Override
  public void insertRow() throws SQLException {
    change(Change.INSERT, delegate::insertRow);
  }

  @Override
  public void updateRow() throws SQLException {
    change(Change.UPDATE, delegate::updateRow);
  }

  @Override
  public void deleteRow() throws SQLException {
    change(Change.DELETE, delegate::deleteRow);
  }

  private void change(Change change, Session.Direct direct) throws SQLException {
    if (query != null && delegate.getConcurrency() == CONCUR_UPDATABLE) {
      connection.session.changeRow(query, change, direct);
    } else {
      direct.run();
    }
  }
}
