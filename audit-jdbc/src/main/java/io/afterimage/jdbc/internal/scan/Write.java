package io.afterimage.jdbc.internal.scan;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One parsed INSERT, UPDATE, DELETE or other write. The span of a clause leaves out the keyword
 * that introduces it, and is empty if the write has no such clause.
 */
public sealed interface Write {
  Head head();

  Set<ChangeKind> changes();

  /** Every assignment to a column of an existing row. */
  List<Assignment> assignments();

  /** Whether it is an INSERT with an update branch. */
  default boolean isUpsert() {
    return false;
  }

  /** Whether it can also change the existing rows of tables that inherit from the named one. */
  default boolean reachesChildTables() {
    return !head().only() && !isUpsert() && !changes().equals(Set.of(ChangeKind.INSERT));
  }

  /** Whether the statement itself may give this column of an existing row a new value. */
  default boolean assigns(String column) {
    String key = Identifier.key(column);
    return assignments().stream()
        .flatMap(assignment -> assignment.columns().stream())
        .anyMatch(assigned -> assigned.key().equals(key));
  }

  /**
   * The parts that every write has.
   *
   * @param whole the write from its verb to the end of its RETURNING clause
   * @param only whether the table is named with ONLY
   * @param target the table with its alias and hints, as it could stand in a FROM clause
   * @param rowName the alias, or else the table's name as written
   * @param container the construct that contains the write; null if it is the main statement
   */
  record Head(
      TokenSpan whole,
      QualifiedName table,
      boolean only,
      TokenSpan target,
      String rowName,
      TokenSpan returning,
      @Nullable Container container) {}

  /** A construct that holds a write. */
  sealed interface Container {}

  /** {@code name [(columns)] AS (write)}; {@code whole} covers all of that. */
  record CommonTable(TokenSpan whole, TokenSpan name, TokenSpan columns) implements Container {}

  /** {@code OLD | NEW | FINAL TABLE (write)}; {@code whole} covers all of that. */
  record DeltaTable(TokenSpan whole) implements Container {}

  /**
   * One assignment: {@code column = value}, or {@code (columns) = (query)}.
   *
   * @param wholeColumn false if only an element or a field of the column is assigned
   * @param fromRow true if the value is one row for a list of columns
   */
  record Assignment(
      List<Identifier> columns, TokenSpan value, boolean wholeColumn, boolean fromRow) {}

  /**
   * An INSERT, with the update branch of an upsert if it has one.
   *
   * @param updateBranch the assignments after DO UPDATE SET or ON DUPLICATE KEY UPDATE
   */
  record Insert(
      Head head, TokenSpan updateBranch, List<Assignment> assignments, TokenSpan updateWhere)
      implements Write {
    @Override
    public Set<ChangeKind> changes() {
      return isUpsert() ? Set.of(ChangeKind.INSERT, ChangeKind.UPDATE) : Set.of(ChangeKind.INSERT);
    }

    @Override
    public boolean isUpsert() {
      return !updateBranch.isEmpty();
    }
  }

  /**
   * An UPDATE.
   *
   * @param from under {@link Syntax.Rule#JOINED_WRITES}, all that stands between verb and SET
   * @param limit ORDER BY, LIMIT and FETCH, with their keywords
   */
  record Update(
      Head head,
      TokenSpan set,
      List<Assignment> assignments,
      TokenSpan from,
      TokenSpan where,
      TokenSpan limit)
      implements Write {
    @Override
    public Set<ChangeKind> changes() {
      return Set.of(ChangeKind.UPDATE);
    }
  }

  /**
   * A DELETE.
   *
   * @param using under {@link Syntax.Rule#JOINED_WRITES}, all its tables, the target included
   * @param limit ORDER BY, LIMIT and FETCH, with their keywords
   */
  record Delete(Head head, TokenSpan using, TokenSpan where, TokenSpan limit) implements Write {
    @Override
    public Set<ChangeKind> changes() {
      return Set.of(ChangeKind.DELETE);
    }

    @Override
    public List<Assignment> assignments() {
      return List.of();
    }
  }

  /**
   * A {@code COPY table FROM} statement.
   *
   * @param freezes whether it has the option FREEZE
   */
  record Copy(Head head, TokenSpan beforeWhere, TokenSpan where, boolean freezes) implements Write {
    @Override
    public Set<ChangeKind> changes() {
      return Set.of(ChangeKind.INSERT);
    }

    @Override
    public List<Assignment> assignments() {
      return List.of();
    }
  }

  /** A REPLACE, which deletes every row with a conflicting key and then inserts. */
  record Replace(Head head) implements Write {
    @Override
    public Set<ChangeKind> changes() {
      return Set.of(ChangeKind.INSERT, ChangeKind.DELETE);
    }

    @Override
    public List<Assignment> assignments() {
      return List.of();
    }
  }

  /** A {@code MERGE ... USING} statement. */
  record Merge(Head head, TokenSpan source, TokenSpan on, List<Branch> branches) implements Write {
    @Override
    public Set<ChangeKind> changes() {
      Set<ChangeKind> changes = EnumSet.noneOf(ChangeKind.class);
      for (Branch branch : branches) {
        if (branch.change() != null) {
          changes.add(branch.change());
        }
      }
      return changes;
    }

    @Override
    public List<Assignment> assignments() {
      return branches.stream().flatMap(branch -> branch.assignments().stream()).toList();
    }
  }

  /**
   * One WHEN clause of a MERGE.
   *
   * @param condition what follows AND; if empty, it lies just before THEN
   * @param change null for DO NOTHING
   * @param action all that follows THEN
   */
  record Branch(
      TokenSpan condition,
      @Nullable ChangeKind change,
      TokenSpan action,
      List<Assignment> assignments) {}

  /**
   * A {@code MERGE ... KEY}, or a REPLACE that updates the row with the same key.
   *
   * @param source the VALUES list or the query, with its keyword
   */
  record MergeByKey(Head head, TokenSpan columns, TokenSpan keys, TokenSpan source)
      implements Write {
    @Override
    public Set<ChangeKind> changes() {
      return Set.of(ChangeKind.INSERT, ChangeKind.UPDATE);
    }

    @Override
    public List<Assignment> assignments() {
      return List.of();
    }

    @Override
    public boolean assigns(String column) {
      String key = Identifier.key(column);
      return columns.isEmpty()
          || columns.items().stream()
              .anyMatch(item -> !item.isName(0) || item.identifier(0).key().equals(key));
    }
  }
}
