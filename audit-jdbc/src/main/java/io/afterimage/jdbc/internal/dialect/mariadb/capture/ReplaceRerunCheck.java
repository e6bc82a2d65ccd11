package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.IndirectWriteFinder;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.ShowCreateTable;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.SqlEffects;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Checks that a REPLACE has no effects that would survive a rollback, so that {@link
 * ReplaceCapture} can safely run it twice.
 */
final class ReplaceRerunCheck {

  private static final Set<String> SIDE_EFFECT_FUNCTIONS =
      Set.of("GET_LOCK", "RELEASE_LOCK", "SETVAL");
  private static final String REMEDY = "Use INSERT … ON DUPLICATE KEY UPDATE, or DELETE and INSERT";

  private final AffectedTable table;
  private final boolean usesGeneratedValues;
  private final @Nullable String effectOfRemoval;

  /**
   * Refuses a statement whose first run could already have an effect that a rollback does not undo.
   */
  ReplaceRerunCheck(Catalog catalog, Command command, Write.Replace write, AffectedTable table)
      throws Refusal {
    this.table = table;
    String effectOfInsert =
        irreversibleEffect(
            command,
            storedCodeThatRuns(catalog, command, table.relation(), Set.of(ChangeKind.INSERT)));
    if (effectOfInsert != null) {
      throw refusal(effectOfInsert);
    }
    List<SqlEffects> stored =
        storedCodeThatRuns(catalog, command, table.relation(), write.changes());
    this.effectOfRemoval = irreversibleEffect(command, stored);
    boolean generatesIds =
        table.layout().columns().stream().anyMatch(column -> column.is(Column.Trait.IDENTITY));
    this.usesGeneratedValues =
        usesSequence(command.effects())
            || stored.stream().anyMatch(ReplaceRerunCheck::usesSequence)
            || ShowCreateTable.of(table.layout()).columnsMentioning("NEXTVAL").stream()
                .anyMatch(column -> mayUseDefault(write.head().whole(), column))
            // The second run reuses the first run's ids, which are read from LAST_INSERT_ID().
            || (generatesIds && ExpressionTraits.setsLastInsertId(command.span()));
  }

  /** Whether a rollback undoes all that the command does, apart from generating ids. */
  static boolean canRunTwice(Catalog catalog, Command command, Relation table) {
    return irreversibleEffect(command, storedCodeThatRuns(catalog, command, table)) == null
        && !ExpressionTraits.setsLastInsertId(command.span());
  }

  static boolean runsCodeThatWrites(Catalog catalog, Command command, Relation table) {
    return storedCodeThatRuns(catalog, command, table).stream()
        .anyMatch(code -> !code.writes().isEmpty());
  }

  private static List<SqlEffects> storedCodeThatRuns(
      Catalog catalog, Command command, Relation table) {
    return storedCodeThatRuns(catalog, command, table, command.writes().get(0).changes());
  }

  /**
   * The routines that the command calls, the table's triggers for these events, and the routines
   * that those call.
   */
  private static List<SqlEffects> storedCodeThatRuns(
      Catalog catalog, Command command, Relation table, Set<ChangeKind> events) {
    IndirectWriteFinder indirect = new IndirectWriteFinder(catalog).throughCalls(command.effects());
    for (Trigger trigger : catalog.objects().triggersOf(table)) {
      if (!Collections.disjoint(trigger.events(), events)) {
        indirect.throughCode(trigger.code().effects(), "");
      }
    }
    return List.copyOf(indirect.storedCode());
  }

  /** Describes an effect that a rollback would not undo, or returns null if there is none. */
  private static @Nullable String irreversibleEffect(Command command, List<SqlEffects> stored) {
    List<SqlEffects> all = Stream.concat(Stream.of(command.effects()), stored.stream()).toList();
    // Even in a transactional table, a rollback does not give back AUTO_INCREMENT values.
    if (stored.stream().anyMatch(code -> !code.writes().isEmpty())) {
      return "a trigger or a routine that it sets off writes a table";
    } else if (all.stream().anyMatch(SqlEffects::assignsVariable)) {
      return "it sets a variable";
    } else if (all.stream()
        .anyMatch(code -> !Collections.disjoint(code.calls(), SIDE_EFFECT_FUNCTIONS))) {
      return "it changes a named lock or a sequence";
    }
    return null;
  }

  /**
   * Whether the statement must not delete a row even in its first run, because a DELETE trigger has
   * effects that a rollback does not undo.
   */
  boolean forbidsRemoval() {
    return effectOfRemoval != null;
  }

  /** Called when the statement has met a conflicting row. Refuses it if it must not delete one. */
  void checkRemoval() throws Refusal {
    if (effectOfRemoval != null) {
      throw refusal(effectOfRemoval);
    }
  }

  private static boolean usesSequence(SqlEffects code) {
    return code.words().contains("NEXTVAL") || code.hasNextValueFor();
  }

  /** Whether the statement may leave this column to its default value. */
  private static boolean mayUseDefault(TokenSpan statement, String column) {
    TokenSpan head = statement.slice(0, statement.find("VALUES", "VALUE", "SELECT", "WITH"));
    boolean namesColumns = head.has("SET") || head.anywhere(at -> head.is(at, '('));
    return statement.mentions("DEFAULT")
        || (namesColumns && !head.mentionsName(column))
        || (statement.is(head.size() + 1, '(') && statement.is(head.size() + 2, ')'));
  }

  /** Refuses a second run that would store other generated values than the first. */
  void checkSecondRun() throws Refusal {
    if (usesGeneratedValues) {
      throw refusal("it draws from a sequence or sets LAST_INSERT_ID()");
    }
  }

  private Refusal refusal(String sideEffect) {
    return table.refusal(
        "a REPLACE that removes rows has to be run twice, and " + sideEffect, REMEDY);
  }
}
