package io.afterimage.jdbc.internal.setup;

import io.afterimage.Capture;
import io.afterimage.internal.ShortList;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import java.util.Collection;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs one short line that says which tables are audited, and logs it again only if it changes. */
final class StartupLog {
  private static final Logger LOG = LoggerFactory.getLogger(StartupLog.class);
  private static final int MAX_NAMES = 10;

  private final TableId auditTable;
  private volatile String lastLine = "";

  StartupLog(TableId auditTable) {
    this.auditTable = auditTable;
  }

  /** Migrations may still create the tables, so it is no fault if there are none. */
  void beforeCheck(Catalog catalog) {
    if (catalog.auditedTables().isEmpty()) {
      LOG.info("Auditing no table yet. The check of the tables is deferred.");
    } else {
      afterCheck(catalog);
    }
  }

  void afterCheck(Catalog catalog) {
    List<Relation> leftOut = catalog.leftOutTables();
    String line =
        describe(catalog.auditedTables())
            + (leftOut.isEmpty() ? "" : " Left out: " + names(leftOut) + ".");
    if (line.equals(lastLine)) {
      return;
    }
    lastLine = line;
    if (catalog.auditedTables().isEmpty()) {
      LOG.warn("{}", line);
    } else {
      LOG.info("{}", line);
    }
  }

  private String describe(Collection<AuditedTable> tables) {
    if (tables.isEmpty()) {
      return "Nothing is audited: each configured table is missing or left out.";
    }
    long triggered = tables.stream().filter(table -> table.capture() == Capture.TRIGGER).count();
    return "Auditing "
        + tables.size()
        + (tables.size() == 1 ? " table" : " tables")
        + (triggered == 0 ? "" : " (" + triggered + " with triggers)")
        + " into "
        + auditTable
        + ": "
        + names(tables.stream().map(AuditedTable::relation).toList())
        + ".";
  }

  private String names(List<Relation> tables) {
    List<String> names =
        tables.stream()
            .map(it -> it.schema().equals(auditTable.schema()) ? it.name() : it.toString())
            .toList();
    return ShortList.of(names, MAX_NAMES).replaceAll("\\p{Cc}", "?");
  }
}
