package io.afterimage.jdbc.internal.scan;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.internal.scan.Syntax.Rule;
import java.util.List;
import java.util.Set;

/** The engines' default lexical rules, and short views of what the scanner finds. */
final class Scans {
  static final Syntax POSTGRES =
      Syntax.of(
          Rule.TAGGED_DOLLAR_QUOTES,
          Rule.ESCAPE_STRINGS,
          Rule.QUESTION_MARK_OPERATOR,
          Rule.SHORT_NAMES);
  static final Syntax H2 =
      Syntax.of(
          Rule.NUMBERED_MARKERS, Rule.BACKTICK_NAMES, Rule.DOUBLE_SLASH_COMMENTS, Rule.JAVA_NAMES);

  static final Syntax MARIADB =
      new Syntax(
          Set.of(
              Rule.BACKTICK_NAMES,
              Rule.BRACKET_NAMES,
              Rule.HASH_COMMENTS,
              Rule.EXECUTABLE_COMMENTS,
              Rule.LOOSE_NAMES,
              Rule.JOINED_WRITES,
              Rule.INTO_VARIABLES,
              Rule.COMPOUND_STATEMENTS,
              Rule.DOUBLE_QUOTED_STRINGS,
              Rule.BACKSLASH_ESCAPES),
          101_100);

  private Scans() {}

  static Command command(String text, Syntax syntax) {
    List<Command> commands = Script.scan(text, syntax, true).commands();
    assertThat(commands).hasSize(1);
    return commands.get(0);
  }

  /** The keys of the tables that the text may write, whether or not its clauses are known. */
  static List<String> writtenTables(String text, Syntax syntax) {
    return Script.scan(text, syntax, false).commands().stream()
        .flatMap(command -> command.effects().writes().stream())
        .map(touch -> touch.table().last().key())
        .toList();
  }
}
