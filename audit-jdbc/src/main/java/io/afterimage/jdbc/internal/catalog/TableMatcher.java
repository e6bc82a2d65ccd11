package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Capture;
import io.afterimage.internal.ChangeTableRule;
import io.afterimage.internal.MigrationTables;
import io.afterimage.internal.NamePattern;
import io.afterimage.internal.Settings;
import io.afterimage.internal.TablePattern;
import io.afterimage.internal.TableRule;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.ObjectName;
import io.afterimage.jdbc.internal.scan.QualifiedName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Matches the configuration's table rules against the database's tables.
 *
 * <p>A table is audited if a rule matches it that is narrower than each {@code name: false} which
 * matches it too. Such an exclusion always ignores letter case, so that a name alone decides.
 */
public final class TableMatcher {
  final Settings settings;
  final List<String> searchPath;
  final Predicate<Relation> isLibraryTable;
  private final List<TableRule> rules;
  // A configuration can list thousands of tables, so exact names are looked up by folded name.
  private final Map<String, List<TableRule>> exactRules = new HashMap<>();
  private final List<TableRule> patternRules = new ArrayList<>();

  /** A rule without a schema applies to the schemas of {@code searchPath}. */
  public TableMatcher(
      Settings settings, List<String> searchPath, Predicate<Relation> isLibraryTable) {
    this.settings = settings;
    this.rules = settings.tablesBySpecificity();
    this.searchPath = searchPath;
    this.isLibraryTable = isLibraryTable;
    for (TableRule rule : rules) {
      if (rule.table().wildcard()) {
        patternRules.add(rule);
      } else {
        exactRules
            .computeIfAbsent(NamePattern.fold(rule.table().text()), name -> new ArrayList<>())
            .add(rule);
      }
    }
  }

  /** The rules for a relation, the most specific first. Empty if it is not audited. */
  List<TableRule> rulesFor(Relation relation, ObjectIndex objects) {
    if (!canBeAudited(relation)) {
      return List.of();
    }
    List<TableRule> matching =
        rulesNaming(relation.name())
            .filter(rule -> matches(rule.name(), relation, objects))
            .toList();
    return auditsAny(matching, TableId.of(relation)) ? matching : List.of();
  }

  /** The rule that decides a table's options; null if the configuration does not audit it. */
  public @Nullable TableRule ruleFor(TableId table) {
    List<TableRule> matching = rulesNaming(table).toList();
    return auditsAny(matching, table) ? matching.get(0) : null;
  }

  /** Whether the table is left out on purpose, and not merely missing from the configuration. */
  boolean leavesOut(Relation relation) {
    TableId table = TableId.of(relation);
    return canBeAudited(relation)
        && ruleFor(table) == null
        && (exclusions(table).findAny().isPresent() || rulesNaming(table).findAny().isPresent());
  }

  boolean canBeAudited(Relation relation) {
    return relation.isTable()
        && !relation.temporary()
        && !relation.partition()
        && !isLibraryTable.test(relation);
  }

  Capture captureOf(TableRule rule) {
    return settings.captureOf(rule);
  }

  /** Whether a table of this name would be audited, in the named schema or else in some schema. */
  public boolean mayMatch(QualifiedName name) {
    return mayMatch(ObjectName.relation(name));
  }

  public boolean mayMatch(ObjectName name) {
    Identifier schema = name.schema();
    String table = name.name().text();
    if (name.name().isPattern()) {
      Predicate<String> couldBe = name.name().couldBe();
      return rules.stream()
          .filter(rule -> rule.table().matches(table) || couldBe.test(rule.table().text()))
          .anyMatch(
              rule ->
                  schema == null
                      || schema.isPattern()
                      || matchesSchema(rule.schema(), schema.text()));
    } else if (schema == null || schema.isPattern()) {
      return rulesNaming(table).anyMatch(rule -> auditsInSomeSchema(rule, table));
    }
    return ruleFor(new TableId(schema.text(), table)) != null;
  }

  boolean mayMatch(Relation relation) {
    return relation.isTable()
        && !isLibraryTable.test(relation)
        && ruleFor(TableId.of(relation)) != null;
  }

  /** Whether the schema can hold an audited table, a change table, or one that is left out. */
  boolean mayMatchIn(String schema) {
    if (searchPath.contains(schema)) {
      return true;
    }
    for (TableRule rule : rules) {
      ChangeTableRule changeTable = rule.changeTable();
      NamePattern changes = changeTable == null ? null : changeTable.schema();
      if (matchesSchema(rule.schema(), schema) || (changes != null && changes.matches(schema))) {
        return true;
      }
    }
    return settings.leftOut().stream()
        .anyMatch(name -> name.isExact() && matchesSchema(name.schema(), schema));
  }

  /** Whether the name has no schema, and a pattern audits tables of that name in many. */
  public boolean matchesInManySchemas(QualifiedName name) {
    return name.qualifier() == null
        && rulesNaming(name.last().text())
            .anyMatch(rule -> rule.schema() != null && rule.schema().wildcard());
  }

  /** Letter case is ignored, unless another table has exactly the configured name. */
  boolean matches(TablePattern name, Relation relation, ObjectIndex objects) {
    String written = name.table().text();
    return matches(name, TableId.of(relation))
        && (relation.name().equals(written)
            || objects.table(new TableId(relation.schema(), written)) == null);
  }

  boolean matches(TablePattern name, TableId table) {
    return name.table().matches(table.name()) && matchesSchema(name.schema(), table.schema());
  }

  boolean matchesSchema(@Nullable NamePattern pattern, String schema) {
    return pattern != null
        ? pattern.matches(schema)
        : searchPath.stream().anyMatch(schema::equalsIgnoreCase);
  }

  private Stream<TableRule> rulesNaming(TableId table) {
    return rulesNaming(table.name()).filter(rule -> matchesSchema(rule.schema(), table.schema()));
  }

  private Stream<TableRule> rulesNaming(String table) {
    return Stream.concat(
        exactRules.getOrDefault(NamePattern.fold(table), List.of()).stream(),
        patternRules.stream().filter(rule -> rule.table().matches(table)));
  }

  // A schema pattern stands for its schemas here, so only an exclusion that covers them all counts.
  private boolean auditsInSomeSchema(TableRule rule, String table) {
    NamePattern schema = rule.schema();
    return (schema == null ? searchPath : List.of(schema.text()))
        .stream().anyMatch(each -> audits(rule, new TableId(each, table)));
  }

  private boolean auditsAny(List<TableRule> matching, TableId table) {
    return matching.stream().anyMatch(rule -> audits(rule, table));
  }

  private boolean audits(TableRule matching, TableId table) {
    return !(matching.table().wildcard() && MigrationTables.contains(table.name()))
        && exclusions(table).allMatch(matching.name()::isNarrowerThan);
  }

  private Stream<TablePattern> exclusions(TableId table) {
    return settings.leftOut().stream().filter(name -> matches(name, table));
  }
}
