package io.afterimage.jdbc.clients;

import static io.afterimage.jdbc.clients.Steps.assertRecorded;
import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Books;
import io.afterimage.jdbc.support.Database;
import io.afterimage.jdbc.support.DatabaseTest;
import io.afterimage.jdbc.support.MysqlSuite;
import io.afterimage.jdbc.support.Replay;
import java.sql.SQLException;
import java.util.List;
import org.apache.ibatis.annotations.Delete;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.annotations.Options;
import org.apache.ibatis.annotations.Param;
import org.apache.ibatis.annotations.Update;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.ExecutorType;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.apache.ibatis.session.SqlSessionFactoryBuilder;
import org.apache.ibatis.transaction.jdbc.JdbcTransactionFactory;
import org.junit.jupiter.api.BeforeEach;

class MyBatisTest {
  private SqlSessionFactory factory;
  private Replay replay;

  static final class Note {
    Integer id;
    String body;

    Note(String body) {
      this.body = body;
    }
  }

  interface Mapper {
    @Insert("insert into note (body) values (#{body})")
    @Options(useGeneratedKeys = true, keyProperty = "id", keyColumn = "id")
    int add(Note note);

    @Update("update book set qty = #{qty,jdbcType=INTEGER} where id = #{id}")
    int restock(@Param("id") int id, @Param("qty") Integer qty);

    @Delete(
        """
        <script>delete from book where id in
        <foreach collection="ids" item="id" open="(" separator="," close=")">#{id}</foreach>
        </script>""")
    int remove(@Param("ids") List<Integer> ids);
  }

  @BeforeEach
  void wrap(Database db) throws SQLException {
    Books.create(db);
    Configuration configuration =
        new Configuration(
            new Environment("test", new JdbcTransactionFactory(), db.wrap(Books.YAML)));
    configuration.addMapper(Mapper.class);
    factory = new SqlSessionFactoryBuilder().build(configuration);
    replay = Replay.start(db, "book", "note");
  }

  @DatabaseTest
  @MysqlSuite
  void everyExecutor() throws SQLException {
    int nextId = 1;
    for (ExecutorType executor : ExecutorType.values()) {
      Note first = new Note(executor + " 1");
      Note second = new Note(executor + " 2");
      try (SqlSession session = factory.openSession(executor)) {
        Mapper mapper = session.getMapper(Mapper.class);
        mapper.add(first);
        mapper.add(second);
        mapper.restock(1, null);
        session.commit();
      }

      assertThat(List.of(first.id, second.id)).containsExactly(nextId++, nextId++);
      assertRecorded(
          replay,
          "INSERT note [" + first.id + "]",
          "INSERT note [" + second.id + "]",
          "UPDATE book [1]");
    }
  }

  @DatabaseTest
  void dynamicSqlAndRollback() throws SQLException {
    try (SqlSession session = factory.openSession()) {
      Mapper mapper = session.getMapper(Mapper.class);
      assertThat(mapper.remove(List.of(1, 2, 9))).isEqualTo(2);
      session.commit();
      assertThat(mapper.remove(List.of(3))).isEqualTo(1);
      session.rollback();
    }

    assertRecorded(replay, "DELETE book [1]", "DELETE book [2]");
  }
}
