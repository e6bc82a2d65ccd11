package io.afterimage.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

class BookshopExampleTest {
  @Test
  void printsTheTrail() throws SQLException {
    ByteArrayOutputStream output = new ByteArrayOutputStream();

    BookshopExample.run(new PrintStream(output, true, UTF_8));

    assertThat(output.toString(UTF_8))
        .isEqualToNormalizingNewlines(
            """
            user   transaction  operation  table  key  before                                 after
            -----  -----------  ---------  -----  ---  -------------------------------------  -------------------------------------
            alice  stock        INSERT     BOOK   [1]                                         {"ID":1,"TITLE":"Dune","PRICE":12.50}
            bob    reprice      UPDATE     BOOK   [1]  {"ID":1,"TITLE":"Dune","PRICE":12.50}  {"ID":1,"TITLE":"Dune","PRICE":10.00}
            carol  delist       DELETE     BOOK   [1]  {"ID":1,"TITLE":"Dune","PRICE":10.00}
            """);
  }

  @Test
  void controlCharactersInValuesAreEscaped() throws SQLException {
    String query = "select 'a' || char(10) || char(27) || char(8238) || 'é' v";
    try (Connection connection = DriverManager.getConnection("jdbc:h2:mem:");
        ResultSet result = connection.createStatement().executeQuery(query)) {
      assertThat(TextTable.format(result).lines().skip(2).map(line -> line.replace('\\', '/')))
          .containsExactly("a/u000a/u001b/u202eé");
    }
  }
}
