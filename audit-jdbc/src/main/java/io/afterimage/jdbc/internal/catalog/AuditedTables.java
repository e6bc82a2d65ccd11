package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Capture;
import io.afterimage.internal.TableRule;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Creates and caches the {@link AuditedTable} for each table's current layout, and remembers across
 * DDL which columns must stay hidden.
 */
public final class AuditedTables {
  final TableMatcher matcher;
  private final Map<TableId, HiddenColumnRule> hiddenColumnRules = new ConcurrentHashMap<>();
  private final Map<Long, AuditedTable> selected = new ConcurrentHashMap<>();
  private volatile EarlierShapes earlier = EarlierShapes.NONE;

  public AuditedTables(TableMatcher matcher) {
    this.matcher = matcher;
  }

  /** Whether the relation is audited, or differs only in letter case from one that is. */
  public boolean mayAudit(Relation relation) {
    return matcher.mayMatch(relation) || earlier.wasAudited(relation);
  }

  public boolean mayAuditIn(String schema) {
    return matcher.mayMatchIn(schema)
        || earlier.audited().stream().anyMatch(table -> table.schema().equals(schema));
  }

  /**
   * The tables whose layouts a {@link Catalog} needs: audited tables, their descendants and
   * ancestors, and both ends of each foreign key with an action.
   */
  public Set<Relation> needingLayouts(ObjectIndex objects) {
    Set<Relation> tables = new LinkedHashSet<>();
    for (Relation relation : objects.contents().relations()) {
      if (!matcher.rulesFor(relation, objects).isEmpty() || earlier.wasAudited(relation)) {
        objects.withDescendants(relation).forEach(it -> tables.addAll(objects.withAncestors(it)));
      }
      for (ForeignKey key : objects.keysReferringTo(relation)) {
        if (key.hasAction()) {
          tables.add(relation);
          tables.add(objects.get(key.child()));
        }
      }
    }
    return tables;
  }

  EarlierShapes earlier() {
    return earlier;
  }

  AuditedTable select(
      ObjectIndex objects,
      Relation relation,
      TableLayout layout,
      List<TableRule> rules,
      Capture capture) {
    boolean coversChildTables =
        relation.kind() != Relation.Kind.PARTITIONED
            && objects.withDescendants(relation).stream()
                .anyMatch(it -> !it.equals(relation) && matcher.rulesFor(it, objects).isEmpty());
    AuditedTable known = selected.get(relation.id());
    if (known != null
        && known.layout().equals(layout)
        && known.relation().equals(relation)
        && known.coversChildTables() == coversChildTables
        && known.capture() == capture) {
      return known;
    }
    ColumnSelector selector = new ColumnSelector(relation, layout, rules);
    HiddenColumnRule rule =
        hiddenColumnRules.computeIfAbsent(
            TableId.of(relation),
            id ->
                new HiddenColumnRule(
                    earlier.of(relation, layout, objects, selector.hidesColumns())));
    AuditedTable table = selector.select(rule, capture, coversChildTables);
    selected.put(relation.id(), table);
    return table;
  }

  /**
   * Remembers that the configuration was checked against the table's present columns. If the table
   * has masks, columns added later are masked until {@link #reset}.
   */
  public void markChecked(AuditedTable table) {
    HiddenColumnRule rule = hiddenColumnRules.get(TableId.of(table.relation()));
    // While migrations run, the configuration describes columns that may not exist yet.
    if (rule != null && !rule.isChecked() && earlier.shapes().isEmpty()) {
      rule.markChecked(Column.names(table.layout().columns()));
    }
  }

  public void tableDropped(Relation relation) {
    selected.remove(relation.id());
    HiddenColumnRule rule = hiddenColumnRules.get(TableId.of(relation));
    if (rule != null) {
      rule.tableDropped();
    }
  }

  /** Masks all columns of the table but its key, until {@link #reset}. */
  public void hiddenColumnRenamed(Relation relation) {
    HiddenColumnRule rule = hiddenColumnRules.get(TableId.of(relation));
    if (rule != null) {
      rule.hiddenColumnRenamed();
    }
    selected.remove(relation.id());
  }

  /**
   * Forgets all tables. What these earlier shapes recorded or hid applies in addition to the
   * configuration.
   */
  public void reset(EarlierShapes inForce) {
    earlier = inForce;
    hiddenColumnRules.clear();
    selected.clear();
  }
}
