package io.afterimage.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.afterimage.AuditConfig;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;

class FaultsTest {
  @DatabaseTest
  void aGrantWithoutWhichWrapFailsIsAFault(Database db) throws SQLException {
    Books.create(db);
    AuditConfig config = Database.config("tables: [book]");
    Database.User user = db.createUser();
    AuditSetup.of(db.pool(), config).grantingTo(user.name()).install();
    db.execute("grant select, insert, update, delete on book to " + user.name());
    DataSource first = db.pool(pool -> pool.setJdbcUrl(user.url()));
    assertThat(AuditSetup.of(first, config).faults()).isEmpty();

    for (String grant : List.of("insert on audit_log", "select on audit_log_event")) {
      db.execute("revoke " + grant + " from " + user.name());
      DataSource pool = db.pool(settings -> settings.setJdbcUrl(user.url()));

      Throwable failure = catchThrowable(() -> AuditDataSource.wrap(pool, config));
      assertThat(failure).hasMessageContaining("Grant it");
      assertThat(AuditSetup.of(pool, config).faults()).containsExactly(failure.getMessage());
      assertThat(
              catchThrowable(
                  () -> AuditDataSource.wrap(pool, Database.config("tables: [book, bok]"))))
          .hasMessageContainingAll("There are 2 problems", "\"bok\"", failure.getMessage());
      db.execute("grant " + grant + " to " + user.name());
    }
  }
}
