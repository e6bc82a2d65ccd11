package io.afterimage.jdbc.internal.dialect.h2;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Name;
import io.afterimage.jdbc.internal.scan.Span;
import io.afterimage.jdbc.internal.scan.Write;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The tables of which H2 would take a snapshot for a write, if it ran by itself. */
final class TablesRead {
  private TablesRead() {}

  /** A name that several tables have is left out, which costs no entry. */
  static List<Relation> by(Catalog catalog, Command command, StoredTable target, Write write) {
    Set<Relation> tables = new LinkedHashSet<>();
    if (readsOwnRows(target, write)) {
      tables.add(target.relation());
    }
    Span body = write.head().whole().after(write.head().target());
    for (Name source : command.effects().sources()) {
      List<Relation> candidates = catalog.objects().candidates(source);
      if (source.span().from() >= body.from()
          && source.span().to() <= body.to()
          && candidates.size() == 1
          && !candidates.get(0).temporary()) {
        tables.add(candidates.get(0));
      }
    }
    return List.copyOf(tables);
  }

  private static boolean readsOwnRows(StoredTable target, Write write) {
    if (write instanceof Write.Update update) {
      return !update.from().isEmpty()
          || namesColumn(target, update.where())
          || update.assignments().stream().anyMatch(set -> namesColumn(target, set.value()));
    }
    return write instanceof Write.Delete delete
        ? namesColumn(target, delete.where())
        : write instanceof Write.Merge;
  }

  private static boolean namesColumn(StoredTable table, Span expression) {
    return expression.anywhere(
        at -> expression.isName(at) && table.column(expression.identifier(at)).isPresent());
  }
}
