package io.afterimage.jdbc.internal.scan;

import io.afterimage.jdbc.internal.scan.Effects.Touch;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One statement of a script. Commands compare by identity. */
public final class Command {
  /** What a statement is, by its first words. */
  public enum Kind {
    /** A query or a write, with or without a WITH clause. */
    DATA,
    TRUNCATE,
    BEGIN,
    /** COMMIT, ROLLBACK and the like. */
    END,
    ROLLBACK_TO_SAVEPOINT,
    SAVEPOINT,
    SETTING,
    DDL,
    /** CALL, DO, EXECUTE and compound statements. */
    CALL,
    OTHER
  }

  private static final Set<String> ANALYZE = Set.of("ANALYZE", "ANALYSE");

  private final Span span;
  private final Kind kind;
  private final Span main;
  private final List<Write> writes = new ArrayList<>();
  private final Effects effects;
  private final List<Touch> otherWrites;

  Command(Span span) {
    this(span, true);
  }

  private Command(Span span, boolean mayHaveEscapes) {
    this.span = span;
    Span statement = span.unwrapped();
    this.main = statement.is(0, "WITH") ? readCommonTables(statement) : afterSettings(statement);
    this.kind = classify(main);
    this.effects = Effects.of(executedPart(), span.is(0, "DO"));
    if (mayHaveEscapes && anywhere(at -> span.is(at, '{'))) {
      effects.include(new Command(JdbcEscapes.erase(span), false).effects);
    }
    if (span.follows(Syntax.Rule.JOINED_WRITES)) {
      // Routing starts from the effects, which read malformed text in their own way.
      List<Write> parsed = JoinedWriteParser.parse(main);
      writes.clear();
      List<Name> touched = effects.writes().stream().map(Touch::table).toList();
      if (parsed.stream().allMatch(write -> touched.contains(write.head().table()))) {
        writes.addAll(parsed);
      }
    } else {
      add(main, null);
      readDeltaTables();
    }
    if (kind != Kind.DATA || isMalformed()) {
      writes.clear();
    }
    Set<Span> verbs = new HashSet<>();
    writes.forEach(write -> verbs.add(write.head().whole().slice(0, 1)));
    this.otherWrites = effects.writes().stream().filter(w -> !verbs.contains(w.verb())).toList();
  }

  public Span span() {
    return span;
  }

  public Kind kind() {
    return kind;
  }

  /** The statement after its WITH clause or its SET STATEMENT ... FOR. */
  public Span main() {
    return main;
  }

  /** What stands before {@link #main}, with its keywords; it may be empty. */
  public Span with() {
    return span.unwrapped().upTo(main);
  }

  /** The writes whose clauses are known. */
  public List<Write> writes() {
    return writes;
  }

  /** The remaining writes, of which only the table is known. TRUNCATE's are among them. */
  public List<Touch> otherWrites() {
    return otherWrites;
  }

  public Effects effects() {
    return effects;
  }

  /**
   * Whether a quote, a comment or a bracket of the script is left open, or it has a {@code $1} that
   * the driver does not bind, and which would take the value of a parameter of ours, or a second
   * statement that the server will not take.
   */
  private boolean isMalformed() {
    for (int at = 0; at < span.size(); at++) {
      if (span.is(at, '$') || (span.is(at, ';') && span.follows(Syntax.Rule.SINGLE_STATEMENT))) {
        return true;
      }
    }
    return span.tokens().malformed;
  }

  /** Whether it is a query, or a write with a RETURNING clause. */
  public boolean returnsRows() {
    return !WriteParser.startsWrite(main, 0) ? kind == Kind.DATA : main.has("RETURNING");
  }

  /** About how many bytes of heap it holds on to, which includes its script's text. */
  public long weight() {
    return 2L * span.tokens().text.length() + 96L * span.tokens().size() + 2048;
  }

  /** The first word, which is safe to show. */
  public String verb() {
    int first = main.is(0, '{') ? main.inside(0).find("CALL") + 1 : 0;
    return main.isName(first) ? main.identifier(first).key() : "the statement";
  }

  /** What to call it in a refusal. */
  public String description() {
    return switch (verb()) {
      case "DO" -> "an anonymous block (DO)";
      case "EXPLAIN" -> "EXPLAIN ANALYZE";
      default -> verb();
    };
  }

  /** All of the script that follows this command. It must not go into a message. */
  public String textAfter() {
    return span.tokens().text.substring(span.tokens().end(span.to() - 1));
  }

  /** Puts the comments around this command, such as hints and trace tags, around its rewrite. */
  public Sql withComments(Sql rewritten) {
    Tokens tokens = span.tokens();
    int before = span.from() == 0 ? 0 : tokens.end(span.from() - 1);
    int after = span.to() == tokens.size() ? tokens.text.length() : tokens.start(span.to());
    return Sql.of(
        tokens.text.substring(before, tokens.start(span.from())),
        rewritten,
        tokens.text.substring(tokens.end(span.to() - 1), after),
        "\n");
  }

  private static Span afterSettings(Span statement) {
    Span rest = statement;
    while (rest.is(0, "SET") && rest.is(1, "STATEMENT") && rest.has("FOR")) {
      rest = rest.skip(rest.find("FOR") + 1);
    }
    return rest;
  }

  private static Kind classify(Span main) {
    if (main.startsQuery() || main.is(0, '(')) {
      return main.has("INTO") && !main.follows(Syntax.Rule.INTO_VARIABLES) ? Kind.DDL : Kind.DATA;
    } else if (main.follows(Syntax.Rule.COMPOUND_STATEMENTS) && Blocks.isCompound(main)) {
      return Kind.CALL;
    } else if (main.is(0, "XA") && !main.isAny(1, "END", "RECOVER")) {
      return main.isAny(1, "START", "BEGIN") ? Kind.BEGIN : Kind.END;
    } else if (WriteParser.startsWrite(main, 0)) {
      return Kind.DATA;
    } else if (main.is(0, "TRUNCATE")) {
      return Kind.TRUNCATE;
    } else if (main.isAny(0, "BEGIN", "START")) {
      return Kind.BEGIN;
    } else if (main.isAny(0, "COMMIT", "END", "ROLLBACK", "ABORT")) {
      return main.has("TO") ? Kind.ROLLBACK_TO_SAVEPOINT : Kind.END;
    } else if (main.is(0, "PREPARE") && main.is(1, "TRANSACTION") && main.isString(2)) {
      return Kind.END;
    } else if (main.isAny(0, "SAVEPOINT", "RELEASE")) {
      return Kind.SAVEPOINT;
    } else if (main.isAny(0, "SET", "RESET", "DISCARD", "USE")) {
      return Kind.SETTING;
    } else if (main.isAny(
        0, "CREATE", "ALTER", "DROP", "GRANT", "REVOKE", "COMMENT", "IMPORT", "RENAME")) {
      return Kind.DDL;
    }
    return main.isAny(0, "CALL", "DO", "EXECUTE", "EXEC") || main.is(0, '{')
        ? Kind.CALL
        : Kind.OTHER;
  }

  /** Leaves out what is only defined or explained. */
  private Span executedPart() {
    if (span.isAny(0, "EXPLAIN", "DESCRIBE", "DESC")) {
      return anywhere(this::asksToAnalyze) ? span : span.end();
    } else if (kind != Kind.DDL || main.startsQuery() || anywhere(this::startsDeltaTable)) {
      return span;
    } else if (main.is(0, "ALTER") && main.is(1, "TABLE")) {
      return main.skip(main.has("ADD") ? main.find("USING", "DEFAULT") : main.find("USING"));
    }
    return filling();
  }

  /** The query from which CREATE fills a table; empty if there is none. */
  public Span filling() {
    if (!main.is(0, "CREATE") || !main.slice(0, 6).has("TABLE", "MATERIALIZED")) {
      return main.end();
    }
    // Some engines need no AS.
    return main.skip(
        main.find(
            at ->
                main.isAny(at, "AS", "SELECT")
                    || (main.is(at, "VALUES") && main.is(at + 1, '('))
                    || (main.is(at, '(') && main.inside(at).unwrapped().startsQuery())));
  }

  private boolean anywhere(IntPredicate test) {
    return IntStream.range(0, span.size()).anyMatch(test);
  }

  // The option's name may be quoted.
  private boolean asksToAnalyze(int at) {
    boolean turnedOff =
        span.isAny(at + 1, "FALSE", "OFF") && (span.is(at + 2, ',') || span.is(at + 2, ')'));
    return span.isName(at) && ANALYZE.contains(span.identifier(at).key()) && !turnedOff;
  }

  private boolean startsDeltaTable(int at) {
    return span.is(at + 1, "TABLE")
        && span.is(at + 2, '(')
        && span.isAny(at, "OLD", "NEW", "FINAL");
  }

  /** Reads {@code WITH name [(columns)] AS [hint] (body) [options], ...} and returns the rest. */
  private Span readCommonTables(Span statement) {
    Span rest = statement.skip(statement.is(1, "RECURSIVE") && !statement.is(2, "AS") ? 2 : 1);
    while (true) {
      Span table = rest;
      int as = table.is(1, '(') ? table.next(1) : 1;
      int body = as + (table.is(as + 1, "NOT") ? 3 : table.is(as + 1, "MATERIALIZED") ? 2 : 1);
      if (!table.isName(0) || !table.is(as, "AS") || !table.is(body, '(')) {
        return table;
      }
      Span inside = table.inside(body);
      Span columns = as > 1 ? table.inside(1) : table.start();
      add(
          inside.is(0, "WITH")
              ? inside.skip(inside.find(at -> startsMainWrite(inside, at)))
              : inside,
          new Write.CommonTable(table.slice(0, table.next(body)), table.slice(0, 1), columns));
      rest = skipSearchAndCycle(table.skip(table.next(body)));
      if (!rest.is(0, ',')) {
        return rest;
      }
      rest = rest.skip(1);
    }
  }

  private static boolean startsMainWrite(Span span, int at) {
    return span.is(at - 1, ')') && WriteParser.startsWrite(span, at);
  }

  private static Span skipSearchAndCycle(Span options) {
    Span rest = options.is(0, "SEARCH") ? options.skip(options.find("SET") + 2) : options;
    return rest.is(0, "CYCLE") ? rest.skip(rest.find("USING") + 2) : rest;
  }

  private void readDeltaTables() {
    for (int at = 0; at < span.size(); at++) {
      if (startsDeltaTable(at)) {
        add(span.inside(at + 2), new Write.DeltaTable(span.slice(at, span.next(at + 2))));
      }
    }
  }

  private void add(Span candidate, Write.@Nullable Enclosure enclosure) {
    Write write =
        WriteParser.startsWrite(candidate, 0) ? WriteParser.parse(candidate, enclosure) : null;
    if (write != null) {
      writes.add(write);
    }
  }
}
