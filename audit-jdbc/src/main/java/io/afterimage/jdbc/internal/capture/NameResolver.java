package io.afterimage.jdbc.internal.capture;

import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.scan.Name;
import io.afterimage.jdbc.internal.spi.CatalogReader;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * Says which table a name means on one connection, and asks the database only where that matters.
 */
final class NameResolver {
  private final Auditor auditor;
  private final Connection connection;
  private final CatalogView view;
  private final CatalogReader reader;
  private long questions;

  NameResolver(Auditor auditor, Connection connection, CatalogView view) {
    this.auditor = auditor;
    this.connection = connection;
    this.view = view;
    this.reader = auditor.dialect.catalogReader();
  }

  /** How often it has asked the database. Answers without that hold for every connection. */
  long questions() {
    return questions;
  }

  Optional<Relation> resolve(Name name, boolean mayPresume) throws SQLException {
    Catalog catalog = view.known().catalog();
    List<Relation> candidates = catalog.objects().candidates(name);
    Relation presumed = mayPresume ? reader.presume(name, candidates) : null;
    // What is left to triggers has no plan, and so no guard to notice a new tenant's table.
    if (presumed != null
        && catalog.tableOf(presumed) != null
        && (catalog.objects().captureTrigger(presumed) == null
            || !auditor.matcher.matchesInManySchemas(name))) {
      return Optional.of(presumed);
    }
    if (!auditor.matcher.mayMatch(name)) {
      // If the one table of this name is not the one meant, the one meant is temporary.
      if (presumed != null || candidates.stream().noneMatch(r -> matters(catalog, r))) {
        return Optional.ofNullable(presumed);
      }
    }
    CatalogReader.Resolution found = ask(name);
    if (found.unknown() && view.check(false)) {
      found = ask(name);
    }
    if (found.unknown()) {
      // It is newer than the transaction's snapshot, so nothing can be read about it.
      throw new StaleCatalog(false);
    }
    return Optional.ofNullable(found.relation());
  }

  private CatalogReader.Resolution ask(Name name) throws SQLException {
    questions++;
    ObjectIndex objects = view.known().catalog().objects();
    return view.aside(() -> reader.resolve(connection, name, objects));
  }

  /** Whether a write to the relation can have any consequence for us. */
  static boolean matters(Catalog catalog, Relation relation) {
    ObjectIndex objects = catalog.objects();
    return relation.kind() == Relation.Kind.VIEW
        || objects.withDescendants(relation).stream().anyMatch(r -> catalog.tableOf(r) != null)
        || !objects.triggersOf(relation).isEmpty()
        || !objects.keysReferringTo(relation).isEmpty();
  }
}
