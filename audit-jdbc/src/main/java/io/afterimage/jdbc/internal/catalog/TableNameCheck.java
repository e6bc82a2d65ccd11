package io.afterimage.jdbc.internal.catalog;

import static java.util.stream.Collectors.groupingBy;

import io.afterimage.internal.NamePattern;
import io.afterimage.internal.NearestName;
import io.afterimage.internal.Problems;
import io.afterimage.internal.TablePattern;
import io.afterimage.internal.TableRule;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the names under {@code tables} that match no table, are ambiguous, or stand for a relation
 * that cannot be audited or left out.
 */
final class TableNameCheck {
  private final Catalog catalog;
  private final TableMatcher matcher;
  private final ObjectIndex objects;
  private final Problems problems;
  private final List<Relation> relations;
  private final Map<String, List<Relation>> byFoldedName;

  TableNameCheck(Catalog catalog, TableMatcher matcher, Problems problems) {
    this.catalog = catalog;
    this.matcher = matcher;
    this.problems = problems;
    this.objects = catalog.objects();
    this.relations = objects.contents().relations().stream().filter(r -> !r.temporary()).toList();
    this.byFoldedName = relations.stream().collect(groupingBy(r -> NamePattern.fold(r.name())));
  }

  void run() {
    matcher.settings.tables().stream().map(TableRule::name).forEach(this::checkListed);
    matcher.settings.leftOut().stream().filter(TablePattern::isExact).forEach(this::checkLeftOut);
  }

  private void checkListed(TablePattern name) {
    List<Relation> named =
        inAnySchema(name).filter(r -> matcher.matches(name, r, objects)).toList();
    List<Relation> tables = named.stream().filter(matcher::canBeAudited).toList();
    if (!name.table().wildcard()) {
      named.forEach(relation -> checkAuditable(name, relation));
      if (differOnlyInCase(tables)) {
        add(name, "could mean any of " + tables + ". Spell it as the database does.");
      }
    }
    if ((name.table().wildcard() ? tables : named).isEmpty() && !name.isOptional()) {
      addUnknown(name, "If the application creates it later, set check-tables: deferred.");
    }
  }

  private void checkAuditable(TablePattern name, Relation relation) {
    if (matcher.isLibraryTable.test(relation)) {
      add(name, "is one of Afterimage's own tables, which are never audited.");
    } else if (relation.partition()) {
      Relation root = objects.withAncestors(relation).stream().reduce((a, b) -> b).orElseThrow();
      add(name, "is a partition. List its root, " + root + ".");
    } else if (!relation.isTable()) {
      add(name, "holds no rows of its own. List the table that it stands for.");
    } else if (!matcher.rulesFor(relation, objects).isEmpty()
        && catalog.layout(relation).isOfChangeTable()) {
      add(name, "is a change table, and those are never audited.");
    }
  }

  private void checkLeftOut(TablePattern name) {
    List<Relation> named =
        inAnySchema(name).filter(r -> matcher.matches(name, TableId.of(r))).toList();
    if (named.isEmpty() && !name.isOptional()) {
      addUnknown(name, "To leave it out only where it exists, end its name in ?.");
    } else if (differOnlyInCase(named)) {
      add(name, "would leave out all of " + named + ". List the tables to audit by name instead.");
    } else if (named.size() > 1 && named.stream().anyMatch(this::isListedWithSchema)) {
      add(name, "would leave out all of " + named + ", although one is listed. Give its schema.");
    }
    for (Relation relation : named) {
      AuditedTable owner = catalog.tableOf(relation);
      if (owner != null && !owner.relation().equals(relation)) {
        add(name, "cannot be left out, because its rows are recorded as those of " + owner + ".");
      }
    }
  }

  private boolean isListedWithSchema(Relation table) {
    return matcher.settings.tables().stream()
        .map(TableRule::name)
        .anyMatch(it -> it.schema() != null && it.isExact() && matcher.matches(it, table, objects));
  }

  private static boolean differOnlyInCase(List<Relation> sameName) {
    return sameName.stream().map(Relation::schema).distinct().count() < sameName.size();
  }

  private Stream<Relation> inAnySchema(TablePattern name) {
    NamePattern table = name.table();
    return table.wildcard()
        ? relations.stream().filter(relation -> table.matches(relation.name()))
        : byFoldedName.getOrDefault(NamePattern.fold(table.text()), List.of()).stream();
  }

  private void addUnknown(TablePattern name, String advice) {
    NamePattern schema = name.schema();
    add(
        name,
        "does not exist in schema "
            + (schema == null ? String.join(" or ", matcher.searchPath) : schema.text())
            + "."
            + hint(name)
            + (matcher.settings.deferTableCheck() ? "" : " " + advice));
  }

  private String hint(TablePattern name) {
    Optional<Relation> elsewhere = inAnySchema(name).filter(matcher::canBeAudited).findFirst();
    if (elsewhere.isPresent() && !name.table().wildcard()) {
      return " Did you mean \"" + elsewhere.get() + "\"?";
    }
    String inSchema = NearestName.hint(name.table().text(), tablesIn(name.schema()));
    // An environment variable turns order_line into order.line.
    return inSchema.isEmpty() ? NearestName.hint(name.toString(), tablesIn(null)) : inSchema;
  }

  private List<String> tablesIn(@Nullable NamePattern schema) {
    return relations.stream()
        .filter(r -> matcher.canBeAudited(r) && matcher.matchesSchema(schema, r.schema()))
        .map(Relation::name)
        .toList();
  }

  private void add(TablePattern name, String fault) {
    problems.add(name.table().location() + ": table \"" + name.table().text() + "\" " + fault);
  }
}
