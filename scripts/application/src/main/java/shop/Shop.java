package shop;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.AuditDataSource;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcDataSource;

/** Changes a table under each kind of capture, and prints the trail. */
public final class Shop {
  private static final String TRAIL =
      """
      select concat_ws(' ', app_user, operation, table_name, old_row, new_row)
      from audit_log
      order by id""";

  private Shop() {}

  public static void main(String[] args) throws SQLException {
    JdbcDataSource h2 = new JdbcDataSource();
    h2.setURL("jdbc:h2:mem:shop;DB_CLOSE_DELAY=-1");
    execute(
        h2,
        "create table book (id int primary key, price decimal(5, 2))",
        "create table customer (id int primary key, card_number varchar(19))");

    DataSource db = AuditDataSource.wrap(h2, AuditConfig.fromClasspath("audit.yml"));
    try (var scope = AuditContext.user("alice").open()) {
      execute(
          db,
          "insert into book values (1, 12.50)",
          "update book set price = price - 2",
          "delete from book",
          "insert into customer values (7, '4111')");
    }

    try (Connection connection = db.getConnection();
        Statement statement = connection.createStatement();
        ResultSet trail = statement.executeQuery(TRAIL)) {
      while (trail.next()) {
        System.out.println(trail.getString(1));
      }
    }
  }

  private static void execute(DataSource db, String... statements) throws SQLException {
    try (Connection connection = db.getConnection();
        Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
  }
}
