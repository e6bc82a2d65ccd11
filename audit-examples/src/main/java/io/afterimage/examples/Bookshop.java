package io.afterimage.examples;

import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/** The application's data access: plain JDBC that knows nothing of auditing. */
final class Bookshop {
  private final Connection connection;

  Bookshop(Connection connection) {
    this.connection = connection;
  }

  void createSchema() throws SQLException {
    run("create table book (id int primary key, title varchar(80), price decimal(6, 2))");
  }

  void add(int id, String title, BigDecimal price) throws SQLException {
    run("insert into book (id, title, price) values (?, ?, ?)", id, title, price);
  }

  void discount(int id, int percent) throws SQLException {
    run("update book set price = price * (100 - ?) / 100 where id = ?", percent, id);
  }

  void remove(int id) throws SQLException {
    run("delete from book where id = ?", id);
  }

  private void run(String sql, Object... parameters) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      statement.executeUpdate();
    }
  }
}
