package io.afterimage.jdbc.internal.dialect.postgres;

import io.afterimage.jdbc.internal.spi.ContextVariables;
import io.afterimage.jdbc.internal.spi.PublishedValue;
import io.afterimage.jdbc.internal.spi.Transaction;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Publishes the context in local settings. They stay until the transaction ends, for its deferred
 * triggers. Two more settings for each name tell our value from one that the application has set.
 */
final class PgContextVariables implements ContextVariables {
  private static final String OWN = "afterimage.own.";
  private static final String PUBLISHED = "afterimage.published.";

  @Override
  public void publish(Connection connection, Transaction transaction, List<PublishedValue> values)
      throws SQLException {
    if (values.equals(transaction.undoable().get(PublishedValue.class))) {
      return;
    }
    List<String> names = PublishedValue.allNames(values);
    List<String> calls = new ArrayList<>();
    List<@Nullable Object> parameters = new ArrayList<>();
    for (PublishedValue value : values) {
      for (String name : value.names()) {
        String own =
            value.sourcesOf(name).stream()
                .map(source -> "v" + names.indexOf(source))
                .collect(Collectors.joining(", "));
        calls.add(set(OWN + name, "coalesce(v" + names.indexOf(name) + ", '')"));
        calls.add(set(PUBLISHED + name, set(name, "coalesce(?, " + own + ", '')")));
        parameters.add(value.value());
      }
    }
    // OFFSET has all values read before one is set.
    String before =
        names.stream()
            .map(name -> ownValue(name) + " AS v" + names.indexOf(name))
            .collect(Collectors.joining(", ", " FROM (SELECT ", " OFFSET 0) own"));
    Jdbc.update(connection, "SELECT " + String.join(", ", calls) + before, parameters.toArray());
    transaction.undoable().put(PublishedValue.class, values);
    transaction.lasting().put(PublishedValue.class, true);
  }

  @Override
  public void withdraw(Connection connection, List<PublishedValue> values) {
    // The end of the transaction does that.
  }

  @Override
  public String ownValue(String name) {
    return "CASE WHEN %s THEN %s ELSE %s END"
        .formatted(
            setting(name) + PgText.EQUALS + setting(PUBLISHED + name),
            PgText.settingOrNull(PgText.literal(OWN + name)),
            PgText.settingOrNull(PgText.literal(name)));
  }

  private static String setting(String name) {
    return "pg_catalog.current_setting(" + PgText.literal(name) + ", true)";
  }

  private static String set(String name, String value) {
    return "pg_catalog.set_config(" + PgText.literal(name) + ", " + value + ", true)";
  }
}
