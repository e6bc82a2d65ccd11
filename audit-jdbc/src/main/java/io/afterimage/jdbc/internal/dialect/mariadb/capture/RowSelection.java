package io.afterimage.jdbc.internal.dialect.mariadb.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.scan.SqlEditor;
import io.afterimage.jdbc.internal.scan.TokenSpan;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The clauses of an UPDATE or a DELETE that select its rows. They are evaluated for staging, and
 * often again by the write itself.
 *
 * @param source the table, or the join of tables
 * @param stable whether the clauses are {@linkplain ExpressionTraits#isStable stable}
 */
record RowSelection(
    Command command,
    TokenSpan source,
    TokenSpan where,
    TokenSpan limit,
    boolean joined,
    boolean stable) {
  static RowSelection of(Catalog catalog, Command command) {
    Write write = command.writes().get(0);
    if (write instanceof Write.Update update) {
      return of(catalog, command, update.from(), update.where(), update.limit());
    }
    Write.Delete delete = (Write.Delete) write;
    return of(catalog, command, delete.using(), delete.where(), delete.limit());
  }

  private static RowSelection of(
      Catalog catalog, Command command, TokenSpan source, TokenSpan where, TokenSpan limit) {
    boolean joined =
        source.has("JOIN", "STRAIGHT_JOIN") || source.items().size() > 1 || source.is(0, '(');
    boolean stable =
        !command.prefix().is(0, "WITH")
            && ExpressionTraits.isStable(catalog, where)
            && ExpressionTraits.isStable(catalog, source);
    return new RowSelection(command, source, where, limit, joined, stable);
  }

  /** The statement's WITH clause, which MySQL allows before UPDATE and DELETE. May be empty. */
  TokenSpan commonTables() {
    return command.prefix().is(0, "WITH") ? command.prefix() : command.prefix().start();
  }

  private Write write() {
    return command.writes().get(0);
  }

  /**
   * Adds LOCK IN SHARE MODE to the clause's subqueries where the write would lock their rows. A
   * DELETE or a join does so at every isolation level, but below REPEATABLE READ the staging INSERT
   * does so only if asked.
   */
  Sql withLockingSubqueries(TokenSpan clause) {
    SqlEditor text = new SqlEditor(clause);
    if (joined || write() instanceof Write.Delete) {
      IntStream.range(0, clause.size())
          .filter(at -> clause.is(at, '('))
          .mapToObj(clause::inside)
          .filter(query -> endsWithSelect(query) && !query.has("LOCK", "UPDATE"))
          .forEach(query -> text.replace(query.end(), " LOCK IN SHARE MODE"));
    }
    return text.toSql();
  }

  /**
   * Whether a locking clause can be appended. It cannot follow a UNION's last operand if that is in
   * parentheses; that operand gets its own.
   */
  private static boolean endsWithSelect(TokenSpan query) {
    List<TokenSpan> operands = query.split(at -> query.isAny(at, "UNION", "EXCEPT", "INTERSECT"));
    return !operands.isEmpty() && operands.get(operands.size() - 1).has("SELECT");
  }

  /** Refuses clauses that could select other rows for the write than they did for staging. */
  void check(Write tableWrite, AffectedTable table) throws Refusal {
    if (joined
        && (!limit.isEmpty()
            || ExpressionTraits.isVolatile(commonTables())
            || ExpressionTraits.isVolatile(where)
            || ExpressionTraits.isVolatile(source))) {
      throw table.refusal(
          "a join with LIMIT, chance or side effects would have to be evaluated twice",
          "Use a subquery in place of the join");
    } else if (write() instanceof Write.Update
        && writesAnotherTable(tableWrite, table)
        && JoinCondition.dependsOnAssignedColumn(source, where, command.writes())) {
      throw table.refusal(
          "it writes several tables, and assigns a column that a join or WHERE condition uses together with another column",
          "Update one table at a time");
    } else if (write() instanceof Write.Update update
        && ExpressionTraits.assignsVariable(where.upTo(limit.end()))
        && ExpressionTraits.usesVariable(update.set())) {
      throw table.refusal(
          "its condition sets a variable that its assignments read", "Set the variable in SET");
    }
  }

  /**
   * Whether some assignment may belong to a different table. The scanner attributes an unqualified
   * column to every table of a join. It really belongs to the one table that has it, unless USING
   * or NATURAL merges two columns.
   */
  private boolean writesAnotherTable(Write tableWrite, AffectedTable table) {
    List<Write.Assignment> all =
        command.writes().stream().flatMap(each -> each.assignments().stream()).distinct().toList();
    return command.writes().size() > 1
        && all.size() > 1
        && !all.stream()
            .allMatch(
                each ->
                    tableWrite.assignments().contains(each)
                        && isOnlyIn(table, ExpressionTraits.assignedColumn(each)));
  }

  private boolean isOnlyIn(AffectedTable table, String column) {
    return table.layout().columns().stream()
            .anyMatch(each -> Identifier.key(each.name()).equals(column))
        && !source.mentions("NATURAL")
        && !source.anywhere(
            at -> source.is(at, "USING") && source.inside(at + 1).mentionsName(column));
  }

  KeylessChanges.Selection ofEqualRows() {
    if (joined) {
      return KeylessChanges.Selection.JOIN;
    } else if (limit.has("LIMIT")) {
      return KeylessChanges.Selection.LIMIT;
    }
    return stable ? KeylessChanges.Selection.CONDITION : KeylessChanges.Selection.CHANCE;
  }

  /**
   * Whether the write keeps the application's WHERE clause. A stable one is kept so that the write
   * uses its usual index, and a join cannot do without it. Any other is evaluated only once, during
   * staging.
   */
  boolean keepsCondition() {
    return stable || joined;
  }
}
