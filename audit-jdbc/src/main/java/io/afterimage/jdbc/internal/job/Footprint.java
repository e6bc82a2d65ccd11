package io.afterimage.jdbc.internal.job;

import io.afterimage.jdbc.internal.scan.Change;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Effects;
import io.afterimage.jdbc.internal.scan.Span;
import io.afterimage.jdbc.internal.scan.Write;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a command's update count says about the rows that it changed.
 *
 * @param counted what the count is of; null if it says nothing
 * @param listedRows how many rows an INSERT or the like lists after VALUES; -1 if a query gives
 *     them
 * @param writesAllListed whether success means that each of those was written
 * @param unseen what it may change besides
 * @param mayCommit whether code behind it may end the transaction
 */
record Footprint(
    @Nullable Count counted,
    long listedRows,
    boolean writesAllListed,
    Set<Count> unseen,
    boolean mayCommit) {
  /** {@code code} is that of the routines and views that the command runs. */
  static Footprint of(Command command, List<Effects> code) {
    Span main = command.main();
    Set<Count> unseen = EnumSet.noneOf(Count.class);
    Count counted = null;
    for (Write write : command.writes()) {
      if (write.head().enclosure() == null) {
        counted = kind(write.changes(), write instanceof Write.Merge);
      } else {
        unseen.add(kind(write.changes(), write instanceof Write.Merge));
      }
    }
    boolean loads = main.isAny(0, "COPY", "LOAD") && !main.has("REPLACE");
    for (Effects.Touch touch : command.otherWrites()) {
      if (loads) {
        counted = Count.INSERTED;
      } else if (!main.is(0, "PREPARE")) {
        unseen.add(kind(touch.changes(), false));
      }
    }
    if (command.kind() == Command.Kind.DDL
        && (main.startsQuery() || !command.filling().isEmpty())) {
      unseen.add(Count.INSERTED);
    }
    if (command.kind() == Command.Kind.CALL
        || code.stream()
            .anyMatch(each -> !each.writes().isEmpty() || each.words().contains("EXECUTE"))) {
      unseen.addAll(EnumSet.allOf(Count.class));
    }
    return new Footprint(
        counted,
        command.listedRows(),
        !main.has("IGNORE", "NOTHING") && !(main.has("CONFLICT") && main.has("WHERE")),
        unseen,
        Stream.concat(code.stream(), Stream.of(command.effects()))
            .anyMatch(
                each ->
                    command.kind() == Command.Kind.CALL
                        && (each.words().contains("COMMIT") || each.words().contains("ROLLBACK"))));
  }

  static Count kind(Set<Change> changes, boolean merges) {
    if (merges || changes.size() > 1) {
      return Count.MERGED;
    }
    return changes.contains(Change.INSERT)
        ? Count.INSERTED
        : changes.contains(Change.UPDATE) ? Count.UPDATED : Count.DELETED;
  }

  /** The rows that an update count stands for, or -1 if it does not tell. */
  long rows(long updateCount, boolean mergedRowsMayCountTwice) {
    if (updateCount < 0
        || (counted == Count.MERGED && mergedRowsMayCountTwice && updateCount > 1)) {
      return writesAllListed ? listedRows : -1;
    }
    return updateCount;
  }
}
