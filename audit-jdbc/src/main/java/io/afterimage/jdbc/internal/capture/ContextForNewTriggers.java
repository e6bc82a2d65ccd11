package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.spi.Outcome;
import io.afterimage.jdbc.internal.spi.Stamp;
import io.afterimage.jdbc.internal.spi.Work;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Shows the context to our triggers during a write that is not known to reach one. On an engine
 * without a {@link ReachCheck}, another client may just have added a trigger that leads there.
 */
final class ContextForNewTriggers {
  private static final Stamp NO_CONTEXT = new Stamp(null, null, null, null, 0);

  private final Auditor auditor;
  private final Connection connection;
  private final TransactionState transaction;
  private final Publisher publisher;
  private final Runner runner;

  ContextForNewTriggers(
      Auditor auditor,
      Connection connection,
      TransactionState transaction,
      Publisher publisher,
      Runner runner) {
    this.auditor = auditor;
    this.connection = connection;
    this.transaction = transaction;
    this.publisher = publisher;
    this.runner = runner;
  }

  /**
   * Returns work that does what {@code unchanged} does.
   *
   * @param single whether it sends one statement, which another can stand in for
   */
  Work<@Nullable Outcome> around(
      Call call,
      List<Command> commands,
      List<Route> routes,
      boolean single,
      Work<@Nullable Outcome> unchanged) {
    if (!isNeeded(commands, routes)) {
      return unchanged;
    }
    Stamp stamp;
    try {
      stamp = Stamp.of(transaction.context());
    } catch (SQLException expected) {
      // A supplier that fails must not stop a write that is most likely unaudited.
      return unchanged;
    }
    if (stamp.equals(NO_CONTEXT)) {
      return unchanged;
    }
    return () -> {
      Optional<String> prefix =
          single && call.keepsParameters() && keepsKeys(call, commands.get(0))
              ? auditor
                  .dialect
                  .variables()
                  .prefixThatShows(connection, stamp, commands.get(0), call.caller().original())
              : Optional.empty();
      return prefix.isPresent()
          ? runner.send(call, prefix.get(), commands.get(0))
          : publisher.around(PassThrough.keepingWarnings(call, unchanged));
    };
  }

  // A driver may work out the keys of other writes from their first word.
  private static boolean keepsKeys(Call call, Command command) {
    return !call.keys().wanted() || command.span().is(0, "INSERT");
  }

  private boolean isNeeded(List<Command> commands, List<Route> routes) {
    if (!auditor.metadata.hasCaptureTriggers() || auditor.planner().reachChecks().isPresent()) {
      return false;
    }
    boolean mayWrite = false;
    for (int i = 0; i < commands.size(); i++) {
      Command command = commands.get(i);
      Route.Behaviour behaviour = routes.get(i).behaviour();
      if (publisher.isActive(behaviour) && PassThrough.runsCode(command)) {
        return false;
      }
      mayWrite |=
          command.kind() != Command.Kind.DDL
              && (!command.effects().writes().isEmpty() || behaviour.runsStoredCode());
    }
    return mayWrite;
  }
}
