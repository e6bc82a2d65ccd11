package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Capture;
import io.afterimage.internal.Problems;
import io.afterimage.internal.SubscriptionRule;
import io.afterimage.internal.TableRule;
import io.afterimage.jdbc.internal.catalog.Trigger.Timing;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Identifier;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An immutable view of some of the database's objects, with the configuration applied. It holds the
 * objects that one statement can affect or, at start-up, all that matter.
 */
public final class Catalog {
  private final ObjectIndex objects;
  private final Map<Long, TableLayout> layouts;
  private final TableMatcher matcher;
  private final Map<Long, AuditedTable> audited = new LinkedHashMap<>();
  // Tables that were audited before this start and are not in the configuration. They are recorded
  // while migrations run, but nothing is installed for them.
  private final Map<Long, AuditedTable> formerlyAudited = new HashMap<>();
  // Caches tableOf, which every write calls, even one to a table that is not audited.
  private final Map<Long, Optional<AuditedTable>> owners = new ConcurrentHashMap<>();

  /** {@code layouts} must cover {@link AuditedTables#needingLayouts}. */
  public Catalog(ObjectIndex objects, Map<Long, TableLayout> layouts, AuditedTables tables) {
    this.objects = objects;
    this.layouts = layouts;
    this.matcher = tables.matcher;
    EarlierShapes earlier = tables.earlier();
    for (Relation relation : objects.contents().relations()) {
      List<TableRule> rules = matcher.rulesFor(relation, objects);
      if (!rules.isEmpty() && !layout(relation).isOfChangeTable()) {
        Capture capture = matcher.captureOf(rules.get(0));
        audited.put(
            relation.id(), tables.select(objects, relation, layout(relation), rules, capture));
      } else if (rules.isEmpty() && earlier.wasAudited(relation) && !matcher.leavesOut(relation)) {
        List<TableRule> rule = List.of(earlier.ruleFor(relation, layout(relation)));
        Capture capture =
            objects.captureTrigger(relation) == null ? Capture.PROXY : Capture.TRIGGER;
        formerlyAudited.put(
            relation.id(), tables.select(objects, relation, layout(relation), rule, capture));
      }
    }
  }

  /** The same objects with only the configuration applied, and no earlier shapes or DDL history. */
  public Catalog asConfigured() {
    return new Catalog(objects, layouts, new AuditedTables(matcher));
  }

  /** Fails where the configuration names a table or a column that does not exist. */
  public void checkConfiguration() {
    configurationProblems().throwIfAny();
  }

  /** Everything that {@link #checkConfiguration} fails on. */
  public Problems configurationProblems() {
    Problems problems = new Problems();
    new TableNameCheck(this, matcher, problems).run();
    for (AuditedTable table : audited.values()) {
      new ColumnSelector(
              table.relation(), table.layout(), matcher.rulesFor(table.relation(), objects))
          .check(table, problems);
    }
    for (SubscriptionRule rule : matcher.settings.subscriptions()) {
      SubscriptionFilterCheck.check(rule, audited.values(), problems);
    }
    return problems;
  }

  /**
   * The tables that {@code name: false} leaves out, and the migration tables that patterns skip.
   */
  public List<Relation> leftOutTables() {
    return objects.contents().relations().stream()
        .filter(relation -> matcher.leavesOut(relation) && tableOf(relation) == null)
        .toList();
  }

  public ObjectIndex objects() {
    return objects;
  }

  public TableLayout layout(Relation relation) {
    return Objects.requireNonNull(layouts.get(relation.id()), relation.name());
  }

  /** The most specific rule of the configuration that matches the table. */
  public TableRule ruleOf(AuditedTable table) {
    return matcher.rulesFor(table.relation(), objects).get(0);
  }

  /** Whether the table's key is its primary key, and not one that the configuration names. */
  public boolean followsPrimaryKey(AuditedTable table) {
    return ruleOf(table).key().isEmpty();
  }

  /** The tables that the configuration lists. */
  public Collection<AuditedTable> auditedTables() {
    return audited.values();
  }

  /**
   * The audited table that the relation's rows belong to: the relation itself or its nearest
   * audited ancestor. Null if there is none.
   */
  public @Nullable AuditedTable tableOf(Relation relation) {
    if (!owners.containsKey(relation.id())) {
      owners.put(
          relation.id(),
          objects.withAncestors(relation).stream()
              .flatMap(
                  ancestor ->
                      Stream.of(audited.get(ancestor.id()), formerlyAudited.get(ancestor.id())))
              .filter(Objects::nonNull)
              .findFirst());
    }
    return owners.getOrDefault(relation.id(), Optional.empty()).orElse(null);
  }

  /**
   * The table's parts: itself, and the partitions and child tables whose rows are recorded under
   * its name.
   */
  public List<Relation> partsOf(AuditedTable table) {
    return objects.withDescendants(table.relation()).stream()
        .filter(part -> part.isTable() && !part.temporary())
        .filter(part -> table.relation().equals(Objects.requireNonNull(tableOf(part)).relation()))
        .toList();
  }

  /** Whether a query of the table returns only rows of its {@linkplain #partsOf parts}. */
  public boolean ownsAllDescendants(AuditedTable table) {
    return partsOf(table).size() == objects.withDescendants(table.relation()).size();
  }

  /**
   * As {@link #tableOf}, with only the changes that the wrapper must record when a statement makes
   * them. Null if capture triggers record them all.
   */
  public @Nullable AuditedTable forStatements(Relation relation) {
    return leftToWrapper(relation, false);
  }

  /** As {@link #forStatements}, for changes that foreign keys make. */
  public @Nullable AuditedTable forCascades(Relation relation) {
    return leftToWrapper(relation, true);
  }

  private @Nullable AuditedTable leftToWrapper(Relation relation, boolean cascades) {
    AuditedTable table = tableOf(relation);
    CaptureTrigger trigger = objects.captureTrigger(relation);
    if (table == null || trigger == null || (cascades && !trigger.recordsCascades())) {
      return table;
    }
    AuditedTable remaining = table.without(trigger.recordedChanges());
    return remaining.changes().isEmpty() ? null : remaining;
  }

  /**
   * Maps relations with capture triggers to the audited tables that they are parts of. A table's
   * triggers are installed and removed together, so checking the table saves checking each
   * partition.
   */
  public List<Relation> ownersOfTriggers(Collection<Relation> parts) {
    Set<Relation> found = new LinkedHashSet<>();
    for (Relation part : parts) {
      AuditedTable table = tableOf(part);
      boolean covered = table != null && objects.captureTrigger(table.relation()) != null;
      found.add(table != null && covered ? table.relation() : part);
    }
    return List.copyOf(found);
  }

  /** Whether the relation or a descendant has a trigger or rule with this timing for the change. */
  public boolean hasTrigger(Relation relation, Timing timing, ChangeKind change) {
    return objects.triggersOf(relation).stream().anyMatch(trigger -> trigger.fires(timing, change));
  }

  /**
   * Tests whether an UPDATE may change a column: by assigning it, or through a generated value, ON
   * UPDATE or a BEFORE trigger.
   */
  public Predicate<String> columnsChangedBy(Relation relation, Predicate<String> assigned) {
    return assigned.or(
        name ->
            layout(relation).columns().stream()
                    .filter(column -> column.name().equals(name))
                    .anyMatch(c -> c.is(Column.Trait.GENERATED) || c.is(Column.Trait.SET_ON_UPDATE))
                || objects.triggersOf(relation).stream()
                    .filter(t -> t.fires(Timing.BEFORE_ROW, ChangeKind.UPDATE))
                    .anyMatch(t -> t.code().maySet(Identifier.key(name))));
  }
}
