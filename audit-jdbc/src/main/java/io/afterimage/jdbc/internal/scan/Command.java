package io.afterimage.jdbc.internal.scan;

import io.afterimage.jdbc.internal.scan.SqlEffects.MentionedWrite;
import io.afterimage.jdbc.internal.scan.Vocabulary.WordClass;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One statement of a script. Two commands are equal only if they are the same object. */
public final class Command {
  /** The broad class of a statement. */
  public enum Kind {
    /** A query or a write, with or without a WITH clause. */
    DATA,
    TRUNCATE,
    BEGIN,
    /** Ends the transaction: COMMIT, ROLLBACK or the first phase of a two-phase commit. */
    END,
    ROLLBACK_TO_SAVEPOINT,
    /** Sets or releases a savepoint. */
    SAVEPOINT,
    /** Changes a setting of the session. */
    SETTING,
    DDL,
    /** Runs code: a procedure, an anonymous block, a compound statement or a prepared statement. */
    CALL,
    OTHER
  }

  private static final Set<String> ANALYZE = Set.of("ANALYZE", "ANALYSE");

  private final TokenSpan span;
  private final Verb verb;
  private final Kind kind;
  private final TokenSpan main;
  private final List<Write> writes;
  private final SqlEffects effects;
  private final boolean returnsRows;
  private final List<MentionedWrite> otherWrites;

  Command(TokenSpan span) {
    this(span, true);
  }

  private Command(TokenSpan span, boolean mayHaveEscapes) {
    this.span = span;
    StatementOutline outline = new StatementOutline(span);
    this.main = outline.main();
    this.verb = Verb.of(main);
    this.kind = classify(main, verb);
    this.returnsRows = WriteParser.startsWrite(main, 0) ? main.has("RETURNING") : kind == Kind.DATA;
    this.effects = SqlEffects.of(executedPart(), Verb.of(span) == Verb.ANONYMOUS_BLOCK);
    ImplicitCalls.addImplied(kind == Kind.DDL, effects.notations());
    if (mayHaveEscapes && span.anywhere(at -> span.is(at, '{'))) {
      effects.addAlternative(new Command(JdbcEscapes.erase(span), false).effects);
    }
    if (kind == Kind.OTHER && verb == Verb.UNKNOWN) {
      effects.addEveryName(main);
    }
    boolean understood =
        kind == Kind.DATA
            && !isMalformed()
            && agreeWithEffects(outline.writes())
            && outline.writes().stream().allMatch(KnownClauses::isKnown);
    if (span.is(0, "COPY") && span.follows(Syntax.Rule.COPY) && !isMalformed()) {
      this.writes = CopyParser.parse(span);
    } else {
      this.writes = understood ? outline.writes() : List.of();
    }
    Set<TokenSpan> verbs = new HashSet<>();
    writes.forEach(write -> verbs.add(write.head().whole().slice(0, 1)));
    this.otherWrites = effects.writes().stream().filter(w -> !verbs.contains(w.verb())).toList();
  }

  public TokenSpan span() {
    return span;
  }

  public Kind kind() {
    return kind;
  }

  /** The statement without its {@link #prefix}. */
  public TokenSpan main() {
    return main;
  }

  /** The WITH clause or the {@code SET STATEMENT ... FOR} before the main verb; usually empty. */
  public TokenSpan prefix() {
    return span.unwrapped().upTo(main);
  }

  /** The writes that were parsed completely. Only these can be captured. */
  public List<Write> writes() {
    return writes;
  }

  /** The remaining writes, of which only the table is known, including those of TRUNCATE. */
  public List<MentionedWrite> otherWrites() {
    return otherWrites;
  }

  public SqlEffects effects() {
    return effects;
  }

  /** The objects that the DDL in its own text may change. */
  public DdlTargets ddlTargets() {
    if (kind == Kind.DDL) {
      return DdlTargets.of(main);
    }
    return kind == Kind.CALL ? effects.ddlTargets() : DdlTargets.NONE;
  }

  /**
   * Planning starts from the effects, so a parsed table must be among them. A malformed join can
   * break that.
   */
  private boolean agreeWithEffects(List<Write> parsed) {
    if (!span.follows(Syntax.Rule.JOINED_WRITES)) {
      return true;
    }
    List<QualifiedName> mentioned = effects.writes().stream().map(MentionedWrite::table).toList();
    return parsed.stream().allMatch(write -> mentioned.contains(write.head().table()));
  }

  /**
   * Whether the text must not be rewritten. That is so if a quote, comment or bracket is left open,
   * if it has a {@code $1} that could take the value of one of the library's parameters, or if it
   * has a second statement that the server would reject.
   */
  public boolean isMalformed() {
    boolean single = span.follows(Syntax.Rule.SINGLE_STATEMENT);
    return span.tokens().malformed
        || span.anywhere(at -> span.is(at, '$') || (single && span.is(at, ';')));
  }

  /** Whether it is a query, or a write with a RETURNING clause. */
  public boolean returnsRows() {
    return returnsRows;
  }

  /** Whether it is a query such as {@code SELECT 1}, with which a pool tests a connection. */
  public boolean isConstantQuery() {
    return kind == Kind.DATA
        && effects.writes().isEmpty()
        && effects.sources().isEmpty()
        && effects.calls().isEmpty();
  }

  /** Roughly how many bytes of heap it keeps alive, including its script's text. */
  public long weight() {
    return 2L * span.tokens().text.length() + 96L * span.tokens().size() + 2048;
  }

  /** The first word of {@link #main}. It is no row value, so a message may show it. */
  public String firstWord() {
    int first = main.is(0, '{') ? main.inside(0).find("CALL") + 1 : 0;
    return main.isName(first) ? main.identifier(first).key() : "the statement";
  }

  /** A description of the statement for a refusal. */
  public String description() {
    return switch (verb) {
      case ANONYMOUS_BLOCK -> "an anonymous block (" + firstWord() + ")";
      case EXPLAIN -> firstWord() + " ANALYZE";
      default -> firstWord();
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

  /** Whether the first word of {@link #main} has this meaning. */
  public boolean is(Verb meaning) {
    return verb == meaning;
  }

  /** Whether it rolls the whole transaction back. */
  public boolean isRollback() {
    return kind == Kind.END && (verb == Verb.ROLLBACK || main.is(1, "ROLLBACK"));
  }

  /** Whether it is the first phase of a two-phase commit, which leaves the outcome open. */
  public boolean preparesCommit() {
    return kind == Kind.END && main.has("PREPARE");
  }

  /** Whether it ends the transaction and begins the next, as COMMIT AND CHAIN does. */
  public boolean chainsTransaction() {
    return kind == Kind.END && main.has("CHAIN") && !main.has("NO");
  }

  /** Whether it begins a transaction, or sets a property of one such as READ ONLY. */
  public boolean beginsOrConfiguresTransaction() {
    return kind == Kind.BEGIN
        || (kind == Kind.SETTING && effects.mentions(WordClass.CONFIGURES_TRANSACTION));
  }

  /** Whether it is a setting that may change which table an unqualified name means. */
  public boolean changesSearchPath() {
    return verb == Verb.USE
        || (kind == Kind.SETTING
            && (main.has(WordClass.SEARCH_PATH) || main.has(WordClass.AFFECTS_SEARCH_PATH)));
  }

  /** The schema that a {@link Verb#USE} statement makes the default; empty for any other. */
  public Optional<Identifier> usedSchema() {
    return verb == Verb.USE && main.isName(1) ? Optional.of(main.identifier(1)) : Optional.empty();
  }

  /** Whether it is an anonymous block in a language whose statements cannot be scanned. */
  public boolean isBlockInOtherLanguage() {
    return verb == Verb.ANONYMOUS_BLOCK
        && main.has("LANGUAGE")
        && !main.has(WordClass.SQL_LANGUAGE);
  }

  /** Whether it loads rows from a file or a stream, and replaces none. */
  public boolean loadsRows() {
    return verb == Verb.LOAD && !main.has("REPLACE");
  }

  /** Whether it is a write that may leave out some of its rows, as INSERT IGNORE does. */
  public boolean maySkipRows() {
    return main.has("IGNORE", "NOTHING") || (main.has("CONFLICT") && main.has("WHERE"));
  }

  /** What it does to tables as DDL; nothing for any other kind of statement. */
  public List<DdlAction> ddlActions() {
    return kind == Kind.DDL ? DdlParser.parse(main) : List.of();
  }

  /** Whether it is an ALTER that may rename an object or a column, or move it to another schema. */
  public boolean mayRename() {
    return main.is(0, "ALTER")
        && (main.has("RENAME", "SCHEMA") || main.has(WordClass.RENAMES_COLUMN));
  }

  private static Kind classify(TokenSpan main, Verb verb) {
    if (main.startsQuery() || main.is(0, '(')) {
      return main.has("INTO") && !main.follows(Syntax.Rule.INTO_VARIABLES) ? Kind.DDL : Kind.DATA;
    } else if (main.is(0, '{')
        || (main.follows(Syntax.Rule.COMPOUND_STATEMENTS)
            && CompoundScriptSplitter.isCompound(main))) {
      return Kind.CALL;
    } else if (WriteParser.startsWrite(main, 0)) {
      return Kind.DATA;
    } else if (main.is(0, "TRUNCATE")) {
      return KnownClauses.isKnownTruncate(main) ? Kind.TRUNCATE : Kind.OTHER;
    }
    return switch (verb) {
      case BEGIN -> Kind.BEGIN;
      case COMMIT, ROLLBACK -> main.has("TO") ? Kind.ROLLBACK_TO_SAVEPOINT : Kind.END;
      case SAVEPOINT, RELEASE -> Kind.SAVEPOINT;
      case PREPARE -> main.is(1, "TRANSACTION") && main.isString(2) ? Kind.END : Kind.OTHER;
      case XA -> classifyXa(main);
      case SET, USE -> Kind.SETTING;
      case DDL -> Kind.DDL;
      case CALL, ANONYMOUS_BLOCK, EXECUTE -> Kind.CALL;
      default -> Kind.OTHER;
    };
  }

  private static Kind classifyXa(TokenSpan main) {
    if (main.isAny(1, "END", "RECOVER")) {
      return Kind.OTHER;
    }
    return main.isAny(1, "START", "BEGIN") ? Kind.BEGIN : Kind.END;
  }

  /** The part that runs now, without what is only being defined or explained. */
  TokenSpan executedPart() {
    if (Verb.of(span) == Verb.EXPLAIN) {
      return span.anywhere(this::asksToAnalyze) ? span : span.end();
    } else if (kind != Kind.DDL
        || main.startsQuery()
        || span.anywhere(at -> StatementOutline.startsDeltaTable(span, at))) {
      return span;
    } else if (main.is(0, "ALTER") && main.is(1, "TABLE")) {
      return main.skip(main.has("ADD") ? main.find("USING", "DEFAULT") : main.find("USING"));
    }
    return fillingQuery();
  }

  /** The query from which CREATE fills a table; empty if there is none. */
  public TokenSpan fillingQuery() {
    return DdlParser.fillingQuery(main);
  }

  // The option's name may be quoted.
  private boolean asksToAnalyze(int at) {
    boolean turnedOff =
        span.isAny(at + 1, "FALSE", "OFF") && (span.is(at + 2, ',') || span.is(at + 2, ')'));
    return span.isName(at) && ANALYZE.contains(span.identifier(at).key()) && !turnedOff;
  }

  /** How many rows an INSERT or a REPLACE lists after VALUES; -1 if a query gives them. */
  public long listedRows() {
    if (!main.isAny(0, "INSERT", "REPLACE") || main.has("SELECT", "UNION")) {
      return -1;
    }
    int values = main.find(at -> main.isAny(at, "VALUES", "VALUE") && main.is(at + 1, '('));
    TokenSpan rest = main.skip(values + 1);
    if (values > main.find("ON") || rest.isEmpty()) {
      return main.find("SET") < main.find("ON") ? 1 : -1;
    }
    return rest.slice(0, rest.find("ON", "RETURNING")).items().size();
  }

  /** Whether it begins or ends a transaction, or concerns a savepoint. */
  public boolean controlsTransaction() {
    return switch (kind) {
      case BEGIN, END, ROLLBACK_TO_SAVEPOINT, SAVEPOINT -> true;
      default -> false;
    };
  }

  /** Whether it commits the transaction, or prepares it for a commit. */
  public boolean isCommit() {
    return kind == Kind.END && !isRollback();
  }

  /**
   * Whether it can run triggers or routines. The library sends no query ahead of other commands,
   * since SET TRANSACTION and LOCK must be able to come before a transaction's first query.
   */
  public boolean mayRunCode() {
    return !controlsTransaction()
        && (kind != Kind.SETTING || !effects.writes().isEmpty())
        && verb != Verb.LOCK;
  }

  /** Whether it does the same inside a transaction of the library's as in autocommit. */
  public boolean fitsInTransaction() {
    return switch (kind) {
      case DATA, CALL, TRUNCATE -> true;
      case OTHER, SETTING -> !effects.writes().isEmpty();
      case DDL -> !fillingQuery().isEmpty() && !effects.writes().isEmpty();
      default -> false;
    };
  }
}
