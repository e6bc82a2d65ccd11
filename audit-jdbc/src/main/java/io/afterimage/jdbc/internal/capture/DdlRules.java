package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableMatcher;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.Name;
import io.afterimage.jdbc.internal.scan.Span;
import io.afterimage.jdbc.internal.spi.Refusal;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * DDL passes, unless it moves rows into or out of an audited table or computes new values for them.
 * Dropping or renaming the table itself leaves an event.
 */
final class DdlRules {
  private final Catalog catalog;
  private final TableMatcher matcher;
  private final Span ddl;
  private final Span filling;
  private final List<Relation> unlessEmpty = new ArrayList<>();
  private final List<Relation> replaced = new ArrayList<>();
  private @Nullable Refusal refusal;

  DdlRules(Catalog catalog, TableMatcher matcher, Command command) {
    this.catalog = catalog;
    this.matcher = matcher;
    this.ddl = command.main();
    this.filling = command.filling();
  }

  /**
   * Whether these rules can apply, and so need a current catalog. So does following a hidden column
   * to its new name.
   */
  static boolean mayApply(Command command) {
    Span ddl = command.main();
    return !command.effects().words().isEmpty()
        || (ddl.is(0, "DROP") && ddl.isAny(1, "TABLE", "TABLES", "SCHEMA", "DATABASE", "ALL"))
        || ddl.is(0, "RENAME")
        || (ddl.is(2, "REPLACE") && ddl.isAny(3, "TABLE", "SCHEMA", "DATABASE"))
        || (ddl.is(0, "ALTER")
            && ddl.has(
                "PARTITION", "INHERIT", "RENAME", "CHANGE", "SCHEMA", "IGNORE", "TABLESPACE"));
  }

  Route route(Route.Behaviour behaviour) {
    if (ddl.startsQuery()) {
      Span into = ddl.skip(ddl.find("INTO") + 1);
      fill(into.slice(0, 2), into.skip(into.find(at -> !into.isAny(at, "TABLE", "UNLOGGED"))));
    } else if (ddl.is(0, "CREATE") && ddl.slice(0, 6).has("TABLE")) {
      if (!filling.isEmpty() && !(ddl.is(ddl.size() - 2, "NO") && ddl.is(ddl.size() - 1, "DATA"))) {
        fill(ddl.slice(0, ddl.find("TABLE")), afterIfExists(ddl.skip(ddl.find("TABLE") + 1)));
      }
      if (ddl.is(2, "REPLACE")) {
        drop(ddl.skip(3), ddl.slice(4, 7));
      }
    } else if (ddl.is(0, "CREATE") && ddl.is(2, "REPLACE")) {
      drop(ddl.skip(3), ddl.slice(4, 5));
    } else if (ddl.is(0, "DROP")) {
      drop(ddl.skip(1), afterIfExists(ddl.skip(2)));
    } else if (ddl.is(0, "RENAME") && ddl.isAny(1, "TABLE", "TABLES")) {
      for (Span pair : afterIfExists(ddl.skip(2)).items()) {
        named(pair, 0).forEach(relation -> rename(relation, Name.at(pair, pair.find("TO") + 1)));
      }
    } else if (ddl.is(0, "ALTER") && ddl.slice(0, 4).has("TABLE")) {
      Span rest = afterIfExists(ddl.skip(ddl.find("TABLE") + 1));
      Name table = Name.at(rest, rest.is(0, "ONLY") ? 1 : 0);
      if (table != null) {
        table.span().end().upTo(ddl.end()).items().forEach(action -> alter(table, action));
      }
    }
    return new Route(null, refusal, List.of(), unlessEmpty, replaced, behaviour);
  }

  private void fill(Span modifiers, Span rest) {
    Name table = Name.at(rest, 0);
    if (table != null && !modifiers.has("TEMP", "TEMPORARY") && matcher.mayMatch(table)) {
      refusal =
          new Refusal(
              null,
              "it would create the audited table " + table + " with rows in it",
              "Create the table first and fill it with INSERT, " + Refusal.UNAUDITED_SCOPE);
    }
  }

  private void drop(Span kind, Span names) {
    if (kind.isAny(0, "SCHEMA", "DATABASE")) {
      for (AuditedTable table : catalog.auditedTables()) {
        String schema = table.relation().schema();
        if (names.items().stream()
            .anyMatch(n -> n.isName(0) && n.identifier(0).text().equalsIgnoreCase(schema))) {
          replaced.add(table.relation());
        }
      }
    }
    List<Relation> dropped =
        kind.isAny(0, "TABLE", "TABLES")
            ? names.items().stream().flatMap(item -> named(item, 0).stream()).toList()
            : List.of();
    for (Relation relation : dropped) {
      AuditedTable table = catalog.tableOf(relation);
      if (table != null && table.relation().equals(relation)) {
        replaced.add(relation);
      } else if (table != null && !dropped.contains(table.relation())) {
        moveRows(relation, List.of(relation), "dropping a partition removes rows");
      }
    }
  }

  private void alter(Name name, Span action) {
    for (Relation relation : catalog.objects().candidates(name)) {
      if (action.isAny(0, "ATTACH", "DETACH")) {
        moveRows(relation, named(action, 2), "attaching or detaching a partition moves rows");
      } else if (action.is(0, "INHERIT") || action.is(1, "INHERIT")) {
        for (Relation parent : named(action, action.find("INHERIT") + 1)) {
          moveRows(parent, List.of(relation), "a change of inheritance moves rows");
        }
      } else if (action.is(0, "ALTER") && action.has("USING") && !onlyCasts(action)) {
        moveRows(relation, List.of(relation), "USING computes new values for its rows");
      } else if (action.is(1, "SCHEMA")) {
        rename(relation, name);
      } else if (action.is(0, "RENAME") && (action.is(1, "TO") || !action.has("TO"))) {
        rename(relation, Name.at(action, action.isAny(1, "TO", "AS") ? 2 : 1));
      } else if (ddl.slice(0, 3).has("IGNORE")) {
        moveRows(relation, List.of(relation), "ALTER IGNORE removes duplicate rows");
      } else {
        movePartition(relation, action);
      }
    }
  }

  private void rename(Relation relation, @Nullable Name newName) {
    if (catalog.tableOf(relation) != null || (newName != null && matcher.mayMatch(newName))) {
      replaced.add(relation);
    }
  }

  /**
   * For engines whose partitions are parts of one table. The other table may be the audited one.
   */
  private void movePartition(Relation relation, Span action) {
    int at =
        action.find(
            i ->
                action.isAny(i, "DROP", "TRUNCATE", "EXCHANGE", "CONVERT", "DISCARD", "IMPORT")
                    && action.isAny(i + 1, "PARTITION", "TABLE", "TABLESPACE"));
    if (at < action.size()) {
      List<Relation> holders = new ArrayList<>(named(action, action.find("TABLE") + 1));
      holders.add(relation);
      holders.forEach(table -> moveRows(table, holders, "this change of storage moves rows"));
      fill(
          action.start(),
          action.skip(action.find(i -> action.is(i - 1, "TO") && action.is(i, "TABLE")) + 1));
    }
  }

  /** Whether USING is {@code column::type} or {@code CAST(column AS type)}. */
  private static boolean onlyCasts(Span action) {
    int column = action.is(1, "COLUMN") ? 2 : 1;
    Span using = action.skip(action.find("USING") + 1).unwrapped();
    Span value = using.is(0, "CAST") && using.next(1) == using.size() ? using.inside(1) : using;
    return value.isName(0)
        && action.isName(column)
        && value.identifier(0).key().equals(action.identifier(column).key())
        && (value.size() == 1 || value.is(1, ':') || value.is(1, "AS"))
        && value.find(at -> !isPartOfType(value, at) || value.is(at, "AT")) == value.size();
  }

  private static boolean isPartOfType(Span span, int at) {
    return span.isName(at)
        || span.is(at, ':')
        || span.is(at, '.')
        || span.is(at, '(')
        || span.is(at, '[');
  }

  private void moveRows(Relation part, List<Relation> holders, String cause) {
    AuditedTable table = catalog.tableOf(part);
    if (table != null && !holders.isEmpty()) {
      unlessEmpty.addAll(holders);
      refusal =
          new Refusal(
              table.relation(),
              cause + " without entries",
              "Move the data with INSERT, UPDATE or DELETE, " + Refusal.UNAUDITED_SCOPE);
    }
  }

  private List<Relation> named(Span span, int offset) {
    Name name = Name.at(span, offset);
    return name == null ? List.of() : catalog.objects().candidates(name);
  }

  private static Span afterIfExists(Span span) {
    return span.is(0, "IF") ? span.skip(span.find("EXISTS") + 1) : span;
  }
}
