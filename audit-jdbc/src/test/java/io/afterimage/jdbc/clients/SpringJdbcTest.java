package io.afterimage.jdbc.clients;

import static io.afterimage.jdbc.clients.Steps.assertRecorded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.jdbc.AuditDataSource;
import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.Replay;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate;
import org.springframework.jdbc.core.simple.SimpleJdbcInsert;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

class SpringJdbcTest {
  private AuditDataSource source;
  private JdbcTemplate jdbc;
  private Replay replay;

  @BeforeEach
  void wrap(Database db) throws SQLException {
    Books.create(db);
    source = db.wrap(Books.YAML);
    jdbc = new JdbcTemplate(source);
    replay = Replay.start(db, "book", "note");
  }

  @DatabaseTest
  @MysqlSuite
  void batchesNamedParametersAndKeys() throws SQLException {
    assertThat(
            jdbc.batchUpdate(
                "update book set qty = ? where id = ?",
                List.of(new Object[] {null, 1}, new Object[] {0, 9})))
        .containsExactly(1, 0);
    assertRecorded(replay, "UPDATE book [1]");

    assertThat(jdbc.batchUpdate("delete from book where id = 1", "update book set qty = 0"))
        .containsExactly(1, 2);
    assertRecorded(replay, "DELETE book [1]", "UPDATE book [2]", "UPDATE book [3]");

    new NamedParameterJdbcTemplate(jdbc)
        .update("delete from book where id in (:ids)", Map.of("ids", List.of(2, 3)));
    assertRecorded(replay, "DELETE book [2]", "DELETE book [3]");

    Number key =
        new SimpleJdbcInsert(jdbc)
            .withTableName("note")
            .usingGeneratedKeyColumns("id")
            .executeAndReturnKey(Map.of("body", "x"));
    assertThat(key.intValue()).isOne();
    assertRecorded(replay, "INSERT note [1]");
  }

  @DatabaseTest
  void nestedTransactionsAndTranslatedErrors() throws SQLException {
    TransactionTemplate transaction = new TransactionTemplate(new JdbcTransactionManager(source));
    transaction.setPropagationBehavior(TransactionTemplate.PROPAGATION_NESTED);

    transaction.executeWithoutResult(
        outer -> {
          jdbc.update("delete from book where id = ?", 1);
          assertThatThrownBy(
                  () ->
                      transaction.executeWithoutResult(
                          inner -> {
                            jdbc.update("delete from book where id = ?", 2);
                            jdbc.update("insert into book values (3, 'x', 0)");
                          }))
              .isInstanceOf(DuplicateKeyException.class);
          jdbc.update("update book set qty = 0 where id = ?", 3);
        });

    assertRecorded(replay, "DELETE book [1]", "UPDATE book [3]");
  }
}
