package io.afterimage.jdbc.internal.metadata;

import io.afterimage.jdbc.internal.catalog.Directory;
import io.afterimage.jdbc.internal.catalog.ListedRelation;
import io.afterimage.jdbc.internal.catalog.Listing;
import io.afterimage.jdbc.internal.catalog.ObjectIndex;
import io.afterimage.jdbc.internal.scan.DdlTargets;
import io.afterimage.jdbc.internal.scan.Effects;
import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.ObjectName;
import io.afterimage.jdbc.internal.spi.CatalogReader;
import io.afterimage.jdbc.internal.spi.Driver;
import io.afterimage.jdbc.internal.spi.StaleCatalog;
import io.afterimage.jdbc.internal.spi.Work;
import io.afterimage.jdbc.internal.store.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The metadata as one connection sees it. That is the shared cache, except in a transaction that
 * has run DDL, or whose isolation level shows it an older state.
 */
public final class MetadataView {
  // With more objects than this, a statement leaves it to the poll to keep them current.
  private static final int MOST_WATCHED = 32;

  private final Connection connection;
  private final SharedMetadata shared;
  private final CatalogReader reader;
  private final Driver driver;
  private final List<DdlTargets> uncommittedDdl = new ArrayList<>();
  private @Nullable MetadataCache own;

  // These last for one statement.
  private long start = System.nanoTime();
  private final Set<ObjectName> seen = new HashSet<>();
  private boolean hasSeenAll;
  // If the transaction has an old snapshot, the relations and routine versions that it shows.
  private @Nullable Set<Object> inSnapshot;
  private String catalogVersion = "";

  private final List<ObjectName> unknownNames = new ArrayList<>();
  private boolean knowsDefaultSchema;
  // The parents that are being looked up, since foreign keys can form a cycle.
  private final Set<ObjectName> followed = new HashSet<>();

  public MetadataView(Connection connection, SharedMetadata shared) {
    this.connection = connection;
    this.shared = shared;
    this.reader = shared.reader;
    this.driver = shared.driver;
  }

  MetadataCache cache() {
    return own != null ? own : shared.cache;
  }

  public Directory directory() {
    return cache().directory;
  }

  /** Whether this connection sees what the others do. */
  public boolean isShared() {
    return own == null;
  }

  /** Makes sure that the directory knows the names in a statement that is about to be routed. */
  public void beforeStatement(Effects statement, boolean writes) throws SQLException {
    begin();
    if (shared.skipsSchemas() && !knowsDefaultSchema) {
      list(reader.defaultSchema(connection).stream().toList());
      knowsDefaultSchema = true;
    }
    if (writes) {
      beforeWrite();
    }
    List<ObjectName> unknown = shared.names.unknownIn(statement, directory());
    if (!unknown.isEmpty()) {
      lookUp(unknown, false);
      unknownNames.addAll(shared.names.unknownIn(statement, directory()));
    }
  }

  /** Starts a piece of work, for which what is read from now on counts as current. */
  public void begin() {
    start = System.nanoTime();
    seen.clear();
    hasSeenAll = false;
    inSnapshot = null;
  }

  /** For a statement that writes, or runs stored code that may. */
  public void beforeWrite() throws SQLException {
    if (shared.isVersioned) {
      if (!reader.version(connection).equals(Optional.of(shared.catalogVersion()))) {
        refresh(false);
      }
      catalogVersion = shared.catalogVersion();
      return;
    }
    shared.poller.keepRunning(start);
    if (!reader.findsReferrers()) {
      // A new foreign key shows only at its child, so the written table alone cannot tell.
      shared.refreshIfOverdue(start, () -> refresh(false));
      lookUpAfterDdl();
    }
  }

  /** The {@link CatalogReader#version} that the last write was routed by. */
  public String catalogVersion() {
    return catalogVersion;
  }

  /** Looks up the audited tables and the library's own that DDL through the wrapper has named. */
  public void lookUpAfterDdl() throws SQLException {
    Set<ObjectName> names = shared.importantNamesToLookUp();
    if (!names.isEmpty()) {
      lookUp(names, false);
    }
  }

  /** The names that were unknown need no object, if the statement has succeeded. */
  public void afterStatement(boolean succeeded) {
    if (!unknownNames.isEmpty()) {
      if (succeeded) {
        shared.names.needNoObject(unknownNames);
      }
      unknownNames.clear();
    }
  }

  /** Loads all that {@code start} adds, and what can be reached from there. */
  public StatementMetadata load(Consumer<ReachableObjects> roots, boolean writes)
      throws SQLException {
    return new CatalogLoader(this, connection, shared, roots).load(writes);
  }

  /** As {@link #load}, if the cache has all but the layouts. It asks the database nothing. */
  public Optional<ObjectIndex> peek(Consumer<ReachableObjects> roots) {
    ReachableObjects found = new ReachableObjects(cache(), new ReachableObjects.JustRead(), roots);
    return found.isComplete() ? Optional.of(found.objects()) : Optional.empty();
  }

  /** The routines and views that a statement runs, which has just been routed. */
  public List<Effects> peekAtCode(Effects statement) {
    List<Effects> all =
        new ReachableObjects(cache(), new ReachableObjects.JustRead(), it -> it.addCalls(statement))
            .visitedCode;
    return all.subList(1, all.size());
  }

  /** Whether it still holds. Objects that are due are looked up first. */
  public boolean isCurrent(StatementMetadata metadata, boolean writes) throws SQLException {
    Dependencies dependencies = metadata.dependencies;
    Dependencies.Check last = dependencies.lastCheck;
    long generation = shared.cache.generation();
    if (own == null
        && last != null
        && last.generation() == generation
        && last.readAt() - notBefore(dependencies, writes) >= 0) {
      return true;
    } else if (dependencies.restsOnListing && !isListingCurrent()) {
      return false;
    }
    Set<ObjectName> outdated = outdated(dependencies, writes);
    if (!outdated.isEmpty()) {
      lookUp(outdated, false);
      // That can call their neighbours into question.
      outdated = outdated(dependencies, writes);
      outdated.removeIf(this::hasSeen);
      lookUp(outdated, false);
      return dependencies.areUnchangedIn(cache());
    }
    boolean current = dependencies.areUnchangedIn(cache());
    if (current && own == null) {
      dependencies.lastCheck =
          new Dependencies.Check(generation, dependencies.readAt(directory(), start));
    }
    return current;
  }

  Set<ObjectName> outdated(Dependencies dependencies, boolean writes) {
    return dependencies.outdatedIn(cache(), notBefore(dependencies, writes));
  }

  /** Metadata that was read before this time is too old for the statement. */
  private long notBefore(Dependencies dependencies, boolean writes) {
    long changed = cache().allChangedAt();
    if (!writes || shared.isVersioned) {
      return changed;
    }
    boolean few = dependencies.watched.size() <= MOST_WATCHED && !dependencies.hasCommonName;
    return Directory.later(changed, start - (few ? shared.interval : shared.poller.maxAge()));
  }

  /** Whether the last poll is recent enough to vouch for objects that no one has looked up. */
  public boolean isListingCurrent() {
    long listedAt = directory().listedAt();
    return listedAt - cache().allChangedAt() >= 0
        && (shared.isVersioned || start - listedAt <= shared.poller.maxAge());
  }

  /** Looks up those of these names that DDL through the wrapper may have changed. */
  public void lookUpIfInvalid(Collection<ObjectName> names) throws SQLException {
    MetadataCache cache = cache();
    Set<ObjectName> invalid = new HashSet<>();
    for (ObjectName name : names) {
      cache.addInvalid(name.key(), invalid);
      if (directory().readAt(name) - cache.allChangedAt() < 0
          && directory().candidates(name).size() < ReachableObjects.MANY_CANDIDATES) {
        invalid.add(name);
      }
    }
    lookUp(invalid, false);
  }

  /**
   * Reads the objects again, with {@code layouts} also what no version shows, such as privileges.
   */
  public void reload(StatementMetadata metadata, boolean layouts) throws SQLException {
    if (shared.isVersioned) {
      if (layouts) {
        refresh(false);
      }
      beforeWrite();
    } else {
      lookUp(metadata.dependencies.watched, true);
    }
    if (layouts) {
      List<ListedRelation> unchanged =
          layoutsToReload(metadata).filter(it -> it.equals(directory().find(it.id()))).toList();
      if (!unchanged.isEmpty()) {
        new CatalogLoader(this, connection, shared, none -> {})
            .readLayouts(metadata.catalog().objects(), unchanged);
      }
    }
  }

  /** As {@link #reload}, at the next use, because this transaction can read nothing now. */
  public void reloadLater(StatementMetadata metadata) {
    shared.cache.invalidate(metadata.dependencies.watched, System.nanoTime());
    shared.cache.forgetLayouts(
        layoutsToReload(metadata).map(ListedRelation::id).collect(Collectors.toSet())::contains);
  }

  // A plan checks the table that it names, and not each of a thousand partitions.
  private static Stream<ListedRelation> layoutsToReload(StatementMetadata metadata) {
    Set<ListedRelation> all = metadata.dependencies.layouts.keySet();
    return all.stream().filter(it -> all.size() <= MOST_WATCHED || !it.relation().partition());
  }

  /** Whether this connection has itself read the name for the current statement. */
  boolean hasSeen(ObjectName name) {
    return hasSeenAll || seen.contains(name.folded());
  }

  /**
   * Reads the versions of these objects.
   *
   * @param exact whether the connection needs what it sees itself, even if others know better
   */
  public void lookUp(Collection<ObjectName> wanted, boolean exact) throws SQLException {
    if (wanted.isEmpty()) {
      return;
    }
    Set<ObjectName> names = directory().withKnownSpellings(wanted);
    long asked = System.nanoTime();
    CatalogReader.Scope scope = shared.scope(directory(), false);
    Listing listing = aside(() -> reader.lookUp(connection, names, scope));
    boolean snapshot = !listing.age().isZero() && isInTransaction();
    if (uncommittedDdl.isEmpty()) {
      shared.merge(names, listing, snapshot ? asked - listing.age().toNanos() : asked);
    }
    if (!uncommittedDdl.isEmpty() || (snapshot && exact && isSuperseded(names, listing))) {
      own().merge(names, listing, asked);
    } else if (snapshot) {
      // Looking again would show the same.
      own().directory.confirm(names, asked);
    }
    if (snapshot) {
      Set<Object> visible = Objects.requireNonNullElseGet(inSnapshot, HashSet::new);
      visible.addAll(listing.relations());
      visible.addAll(listing.routines().entrySet());
      inSnapshot = visible;
    }
    if (exact || !snapshot) {
      names.forEach(name -> seen.add(name.folded()));
    }
    lookUpParents(listing);
  }

  /**
   * Whether others know a later state than this transaction's snapshot.
   *
   * @throws StaleCatalog if the server would run code or a cascade that the snapshot does not show
   */
  private boolean isSuperseded(Set<ObjectName> names, Listing visible) throws StaleCatalog {
    Directory latest = shared.cache.directory;
    Map<Long, ListedRelation> byId =
        visible.relations().stream().collect(Collectors.toMap(ListedRelation::id, it -> it));
    boolean superseded = byId.keySet().stream().anyMatch(id -> latest.find(id) == null);
    for (ObjectName name : names) {
      if (name.isRoutine()) {
        Map<String, String> routines = latest.entry(name.key()).routines();
        if (!visible.routines().entrySet().containsAll(routines.entrySet())) {
          throw new StaleCatalog(false);
        }
        continue;
      }
      for (ListedRelation now : latest.candidates(name)) {
        ListedRelation then = byId.get(now.id());
        if (then != null && !then.consequences().containsAll(now.consequences())) {
          throw new StaleCatalog(false);
        }
        superseded |= !now.equals(then);
      }
    }
    return superseded;
  }

  /** Where to keep what this connection has read about the relation. */
  MetadataCache cacheFor(ListedRelation listed) {
    return cacheFor(Set.of(listed), listed.equals(shared.cache.directory.find(listed.id())));
  }

  MetadataCache cacheFor(Directory.Entry routines) {
    return cacheFor(routines.routines().entrySet(), true);
  }

  private MetadataCache cacheFor(Set<?> versions, boolean latest) {
    boolean visible = inSnapshot == null || inSnapshot.containsAll(versions);
    return uncommittedDdl.isEmpty() && visible && (latest || own == null) ? shared.cache : own();
  }

  /** A cascade can come from a parent's own parent, so their foreign keys are needed too. */
  private void lookUpParents(Listing listing) throws SQLException {
    Set<ObjectName> parents = new HashSet<>();
    for (ListedRelation listed : listing.relations()) {
      for (var reference :
          Objects.requireNonNullElse(listed.references(), List.<ListedRelation.Reference>of())) {
        ListedRelation parent = directory().find(reference.key().parent());
        ObjectName name =
            ObjectName.relation(reference.parent().schema(), reference.parent().name());
        if ((parent == null || parent.references() == null) && followed.add(name)) {
          parents.add(name);
        }
      }
    }
    try {
      lookUp(parents, false);
    } finally {
      followed.removeAll(parents);
    }
  }

  /** Lists everything. {@code waits} says whether to wait for an audited table that is locked. */
  public void refresh(boolean waits) throws SQLException {
    long asked = System.nanoTime();
    own = null;
    Listing listing = reader.list(connection, shared.scope(directory(), waits));
    shared.merge(null, listing, asked);
    lookUpParents(listing);
    shared.poller.polled(asked, System.nanoTime());
    hasSeenAll = true;
  }

  /** Lists the schemas that qualify names in the code and were skipped; false if there are none. */
  public boolean listSchemasNamedIn(List<Effects> code) throws SQLException {
    if (!shared.skipsSchemas()) {
      return false;
    }
    return list(
        code.stream()
            .flatMap(each -> each.qualifiers().stream())
            .map(Identifier::text)
            .filter(shared::hasSkipped)
            .toList());
  }

  /** Makes these schemas part of every poll, and lists those that were not. */
  public boolean list(List<String> schemas) throws SQLException {
    Set<String> added = shared.notYetListed(schemas);
    if (added.isEmpty()) {
      return false;
    }
    long asked = System.nanoTime();
    CatalogReader.Scope all = shared.scope(directory(), false);
    Listing listing =
        reader.list(
            connection,
            new CatalogReader.Scope(
                schema -> added.contains(Identifier.key(schema)),
                all.tracked(),
                all.known(),
                false));
    shared.merge(listing.relations().stream().map(ListedRelation::name).toList(), listing, asked);
    shared.listed(added);
    lookUpParents(listing);
    return true;
  }

  /** Runs queries of ours, and ends the transaction that they alone have begun. */
  public <T> T aside(Work<T> queries) throws SQLException {
    boolean pending = driver.status(connection) == Driver.Status.PENDING;
    T result = queries.run();
    if (pending && driver.status(connection) == Driver.Status.OPEN) {
      Jdbc.execute(connection, "ROLLBACK");
    }
    return result;
  }

  private boolean isInTransaction() throws SQLException {
    return driver.status(connection) == Driver.Status.OPEN;
  }

  private MetadataCache own() {
    if (own == null) {
      own = new MetadataCache(shared.cache);
    }
    return own;
  }

  public void defaultSchemaChanged() {
    knowsDefaultSchema = false;
  }

  public void ranDdl(DdlTargets targets) {
    if (!targets.isEmpty()) {
      uncommittedDdl.add(targets);
      invalidateOwn(targets);
    }
  }

  private void invalidateOwn(DdlTargets targets) {
    own().invalidate(targets.names(), System.nanoTime());
    if (targets.extent() != DdlTargets.Extent.NAMED) {
      own().invalidateAll(System.nanoTime());
    }
  }

  public void rolledBackInPart() {
    if (!uncommittedDdl.isEmpty()) {
      invalidateOwn(DdlTargets.union(uncommittedDdl));
    }
  }

  public void transactionEnded() {
    if (!uncommittedDdl.isEmpty()) {
      shared.ddlEnded(DdlTargets.union(uncommittedDdl));
      uncommittedDdl.clear();
    }
    own = null;
  }
}
