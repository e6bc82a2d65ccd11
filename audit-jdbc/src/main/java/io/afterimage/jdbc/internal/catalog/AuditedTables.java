package io.afterimage.jdbc.internal.catalog;

import io.afterimage.Capture;
import io.afterimage.internal.TableRule;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Applies the configuration to tables, once for each of a table's layouts. */
public final class AuditedTables {
  final TableMatcher matcher;
  private final MaskMemory masks;
  private final Map<Long, AuditedTable> selected = new ConcurrentHashMap<>();

  public AuditedTables(TableMatcher matcher, MaskMemory masks) {
    this.matcher = matcher;
    this.masks = masks;
  }

  /** Whether it is audited, or a table whose name differs in letter case alone. */
  public boolean mayAudit(Relation relation) {
    return matcher.mayMatch(relation) || masks.earlier().wasAudited(relation);
  }

  public boolean mayAuditIn(String schema) {
    return matcher.mayMatchIn(schema)
        || masks.earlier().audited().stream().anyMatch(table -> table.schema().equals(schema));
  }

  /** The audited tables, the ends of foreign keys that act, and the descendants of the first. */
  public Set<Relation> needingLayouts(ObjectIndex objects) {
    Set<Relation> tables = new LinkedHashSet<>();
    for (Relation relation : objects.inventory().relations()) {
      if (!matcher.rulesFor(relation, objects).isEmpty() || masks.earlier().wasAudited(relation)) {
        tables.addAll(objects.withDescendants(relation));
      }
      for (ForeignKey key : objects.keysReferringTo(relation)) {
        if (key.acts()) {
          tables.add(relation);
          tables.add(objects.get(key.child()));
        }
      }
    }
    return tables;
  }

  EarlierShapes earlier() {
    return masks.earlier();
  }

  AuditedTable select(
      ObjectIndex objects,
      Relation relation,
      Layout layout,
      List<TableRule> rules,
      Capture capture) {
    AuditedTable known = selected.get(relation.id());
    if (known != null
        && known.layout().equals(layout)
        && known.relation().equals(relation)
        && known.capture() == capture) {
      return known;
    }
    AuditedTable table =
        new ColumnSelector(relation, layout, rules)
            .select(masks, masks.earlier().of(relation, layout, objects), capture);
    selected.put(relation.id(), table);
    return table;
  }

  public void vanished(Relation relation) {
    selected.remove(relation.id());
    masks.vanished(relation);
  }

  /** What is masked has to be worked out anew. */
  public void forget() {
    selected.clear();
  }
}
