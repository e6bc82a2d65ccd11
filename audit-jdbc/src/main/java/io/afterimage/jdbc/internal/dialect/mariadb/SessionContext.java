package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.spi.Stamp;
import io.afterimage.jdbc.internal.spi.Triggers;
import io.afterimage.jdbc.internal.spi.WeakRegistry;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A context that stays in the session's variables, and is sent only when it differs from the last.
 * The triggers use it only in a statement that begins with {@link #PREFIX}, so it need not be
 * withdrawn, and a client that uses the same pool unwrapped is never taken for that user.
 */
final class SessionContext {
  // SET STATEMENT takes only system variables. This one, a time-out of the Aria engine in
  // microseconds, is given nearly its default. The prefix is constant, because a parameter in
  // it has crashed MariaDB 10.11.
  private static final String IS_MARKED = "deadlock_timeout_long = 50000017";

  static final String PREFIX = "SET STATEMENT " + IS_MARKED + " FOR ";

  private static final Map<String, Stamp.Field> FIELDS =
      Map.of(
          Triggers.USER, Stamp.Field.USER,
          Triggers.TRANSACTION_NAME, Stamp.Field.TRANSACTION_NAME,
          Triggers.TAGS, Stamp.Field.TAGS,
          Triggers.JOB, Stamp.Field.JOB);

  // Static, because several wrappers can share a pool.
  private static final WeakRegistry<SessionContext> BY_SESSION =
      new WeakRegistry<>(SessionContext::new);

  private @Nullable Stamp sent;

  private SessionContext() {}

  static SessionContext of(Connection physical) {
    return BY_SESSION.of(physical);
  }

  /** Returns whether that took a statement. */
  boolean set(Connection connection, Stamp context) throws SQLException {
    if (context.equals(sent)) {
      return false;
    }
    sent = null;
    List<String> names = List.copyOf(FIELDS.keySet());
    Jdbc.update(
        connection,
        names.stream()
            .map(name -> kept(name) + " = CONVERT(? USING utf8mb4)")
            .collect(Collectors.joining(", ", "SET ", "")),
        names.stream()
            .map(name -> Run.bytes(context.text(Objects.requireNonNull(FIELDS.get(name)))))
            .toArray());
    sent = context;
    return true;
  }

  /** What a trigger reads for the part of the context that is published under this name. */
  static String valueInTrigger(String name) {
    return "IF(@@%1$s AND LENGTH(%2$s) > 0, CONVERT(%2$s USING utf8mb4), %3$s)"
        .formatted(IS_MARKED, kept(name), MariaContextVariables.textOrNull(name));
  }

  private static String kept(String name) {
    return "@" + name + ".kept";
  }
}
