package io.afterimage.jdbc.internal.dialect.mariadb.metadata;

import io.afterimage.jdbc.internal.catalog.CaptureTrigger;
import io.afterimage.jdbc.internal.catalog.CatalogObjects;
import io.afterimage.jdbc.internal.catalog.ListedRelation;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.RelationDetails;
import io.afterimage.jdbc.internal.catalog.Trigger;
import io.afterimage.jdbc.internal.dialect.mariadb.metadata.InformationSchema.Row;
import io.afterimage.jdbc.internal.dialect.mariadb.sql.Server;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads a table's triggers, a view's definition, and the definitions of routines. */
final class MariaDetailsReader {
  private final Server server;
  private final Connection connection;
  private final StoredCodeReader codeReader;
  private final MariaInstalledTriggers installedTriggers;

  MariaDetailsReader(
      Server server,
      Connection connection,
      StoredCodeReader codeReader,
      MariaInstalledTriggers installedTriggers) {
    this.server = server;
    this.connection = connection;
    this.codeReader = codeReader;
    this.installedTriggers = installedTriggers;
  }

  /** Returns null if the relation is a view that has been dropped since it was listed. */
  @Nullable RelationDetails read(ListedRelation listed) throws SQLException {
    Relation relation = listed.relation();
    if (relation.kind() == Relation.Kind.VIEW) {
      List<Row> rows = InformationSchema.VIEWS.read(connection, relation);
      return rows.isEmpty() ? null : codeReader.view(rows.get(0), relation);
    }
    List<Trigger> triggers = new ArrayList<>();
    List<Row> captureTriggers = new ArrayList<>();
    for (Row row : InformationSchema.TRIGGERS.read(connection, relation)) {
      if (installedTriggers.writesToThisTrail(row)) {
        captureTriggers.add(row);
      } else if (!installedTriggers.isFeed(row.get("TRIGGER_NAME"))) {
        triggers.add(codeReader.trigger(row, relation));
      }
    }
    CaptureTrigger capture =
        captureTriggers.isEmpty()
            ? null
            : installedTriggers.describe(server, connection, relation, captureTriggers);
    if (listed.sideEffects().contains(FederatedTable.LISTING_MARKER)) {
      return codeReader.federated(relation, triggers);
    }
    return new RelationDetails(List.of(), triggers, List.of(), null, capture, Map.of());
  }

  Map<String, List<CatalogObjects.Routine>> routines(Set<String> names) throws SQLException {
    Map<String, List<CatalogObjects.Routine>> routines = new HashMap<>();
    String only = names.size() == 1 ? names.iterator().next() : null;
    for (Row row : InformationSchema.ROUTINES.read(connection, null, only)) {
      if (names.contains(row.get("ROUTINE_NAME"))) {
        routines
            .computeIfAbsent(row.get("ROUTINE_NAME"), name -> new ArrayList<>())
            .addAll(codeReader.routines(row));
      }
    }
    return routines;
  }
}
