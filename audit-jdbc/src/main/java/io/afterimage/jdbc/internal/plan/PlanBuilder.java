package io.afterimage.jdbc.internal.plan;

import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Cascade;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.IndirectWriteFinder;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableMatcher;
import io.afterimage.jdbc.internal.metadata.CapturePreconditions;
import io.afterimage.jdbc.internal.metadata.ReachableObjects;
import io.afterimage.jdbc.internal.plan.Impact.Trait;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Command;
import io.afterimage.jdbc.internal.scan.DdlTargets;
import io.afterimage.jdbc.internal.scan.KeyCondition;
import io.afterimage.jdbc.internal.scan.ObjectName;
import io.afterimage.jdbc.internal.scan.QualifiedName;
import io.afterimage.jdbc.internal.scan.SqlEffects;
import io.afterimage.jdbc.internal.scan.SqlEffects.MentionedWrite;
import io.afterimage.jdbc.internal.scan.Verb;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.common.KeyRequest;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import io.afterimage.jdbc.internal.spi.optional.CommandChecks;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlan;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner.AuditedWrite;
import io.afterimage.jdbc.internal.spi.proxycapture.CapturePlanner.TruncatedTable;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds one command's plan from the catalog, without asking the database. */
final class PlanBuilder {
  private final Catalog catalog;
  private final Command command;
  // What the command's own writes set off, and the routines and blocks that it runs.
  private final IndirectWriteFinder indirect;
  private final IndirectWriteFinder called;
  private final Map<Relation, Refusal> suspected = new LinkedHashMap<>();
  private final Map<Relation, Set<ChangeKind>> planned = new HashMap<>();
  private final Set<AuditedTable> tables = new LinkedHashSet<>();
  private final List<AuditedWrite> auditedWrites = new ArrayList<>();
  private final Map<Relation, TruncatedTable> truncated = new LinkedHashMap<>();
  private final Set<Relation> triggered = new LinkedHashSet<>();
  private final ExpectedWrites expected = new ExpectedWrites();
  private @Nullable Refusal refusal;

  PlanBuilder(Catalog catalog, Command command) {
    this.catalog = catalog;
    this.command = command;
    this.indirect = new IndirectWriteFinder(catalog);
    this.called = new IndirectWriteFinder(catalog);
  }

  /** The names that must be resolved for {@link #build}. */
  static List<QualifiedName> writtenNames(Command command) {
    return command.kind() == Command.Kind.TRUNCATE
        ? command.otherWrites().stream().map(MentionedWrite::table).toList()
        : command.writes().stream().map(write -> write.head().table()).toList();
  }

  /** Adds the objects whose metadata {@link #build} needs. */
  static void addReachable(
      ReachableObjects found, Command command, List<NameResolver.Meaning> meanings) {
    boolean truncates = command.kind() == Command.Kind.TRUNCATE;
    found.addCalls(command.effects());
    command.effects().ddlCommands().forEach(found::addDdl);
    List<QualifiedName> names = writtenNames(command);
    for (int i = 0; i < meanings.size(); i++) {
      Relation relation = meanings.get(i).relation();
      if (meanings.get(i).holdsEverywhere()) {
        found.addName(ObjectName.relation(names.get(i)));
      }
      if (relation != null && truncates) {
        MentionedWrite mention = command.otherWrites().get(i);
        found.addWrite(relation, mention.changes(), mention.cascades());
      } else if (relation != null) {
        found.addWrite(relation, command.writes().get(i).changes(), false);
      }
    }
    if (!truncates) {
      command.otherWrites().forEach(found::addWrite);
    }
    if (command.kind() == Command.Kind.DDL && DdlRules.mayApply(command)) {
      found.addDdl(command);
    }
  }

  /** Adds code that is stored in the session, such as the statement that EXECUTE runs. */
  void addSessionCode(SqlEffects sessionCode) {
    indirect.throughCode(sessionCode, "the statement that " + command.firstWord() + " runs");
  }

  Plan build(
      List<Optional<Relation>> relations, KeyRequest keys, Dialect dialect, TableMatcher matcher) {
    called.throughCalls(command.effects()).throughImpliedCalls(command.effects());
    boolean runsStoredCode =
        called.opaqueRoute().isPresent() || storedCode().anyMatch(code -> !code.words().isEmpty());
    for (int i = 0; i < relations.size(); i++) {
      Relation relation = relations.get(i).orElse(null);
      if (relation != null && command.kind() == Command.Kind.TRUNCATE) {
        addTruncate(command.otherWrites().get(i), relation);
      } else if (relation != null) {
        addWrite(command.writes().get(i), relation);
      }
    }
    if (command.kind() != Command.Kind.TRUNCATE) {
      command.otherWrites().forEach(this::addUnseenWrite);
    }
    tables.forEach(table -> refuse(CapturePreconditions.forWrites(table)));
    storedCode().toList().forEach(called::throughImpliedCalls);
    boolean counted = dialect.checks().rowCounters().isPresent();
    // The counters are those of one session.
    boolean local =
        !command.effects().runsSqlRemotely() && storedCode().noneMatch(SqlEffects::runsSqlRemotely);
    if (counted && local) {
      called
          .tables()
          .forEach(
              (table, route) ->
                  suspected.put(
                      table.relation(), CapturePreconditions.indirectWrite(table, route)));
    } else {
      called.tables().forEach(this::refuseUnseen);
    }
    indirect.tables().forEach(this::refuseUnseen);
    StoredDdl storedDdl =
        new StoredDdl(
            catalog, matcher, Stream.concat(Stream.of(command.effects()), storedCode()).toList());
    storedDdl.refusals().forEach(this::refuse);
    Impact impact = impact(runsStoredCode).with(counted ? possibleWrites() : PossibleWrites.NONE);
    if (refusal == null && command.kind() == Command.Kind.DDL) {
      // DdlRules depend on the session's search path, so they are applied after the cache.
      return new Plan.Pass(impact);
    }
    // A conversion's event must commit with it, which a capture or a COMMIT leaves no room for.
    if (!auditedWrites.isEmpty() || !tables.isEmpty() || impact.has(Trait.COMMITS)) {
      storedDdl.converted().keySet().forEach(table -> refuse(StoredDdl.conversionOf(table)));
    }
    impact =
        impact
            .with(local ? expected(dialect.checks(), impact) : ExpectedWrites.UNCOUNTABLE)
            .with(
                new SchemaChange(
                    impact.schemaChange().targets(),
                    refusal == null ? storedDdl.converted() : Map.of(),
                    storedDdl.replaced()));
    return choosePlan(dialect.planner(), keys, impact);
  }

  private Plan choosePlan(CapturePlanner planner, KeyRequest keys, Impact impact) {
    List<AuditedTable> written = List.copyOf(tables);
    if (refusal != null) {
      return new Plan.Refuse(refusal, written, List.of(), impact);
    } else if (auditedWrites.isEmpty() && written.isEmpty()) {
      return new Plan.Pass(impact);
    }
    try {
      CapturePlan capture =
          auditedWrites.isEmpty()
              ? planner.planTruncate(catalog, command, List.copyOf(truncated.values()))
              : planner.plan(catalog, command, auditedWrites, keys);
      return new Plan.Capture(capture, written, impact);
    } catch (Refusal unsupportedForm) {
      return new Plan.Refuse(unsupportedForm, written, List.of(), impact);
    }
  }

  private ExpectedWrites expected(CommandChecks checks, Impact impact) {
    // An edit of a large object changes a row's image, and not the row.
    if (checks.largeObjectGuard().filter(it -> it.mayEdit(command, impact.calls())).isPresent()) {
      return ExpectedWrites.UNCOUNTABLE;
    }
    expected.addStoredCode(catalog, indirect);
    expected.addStoredCode(catalog, called);
    if (command.effects().buildsSql()
        || impact.has(Trait.CHANGES_SCHEMA)
        || impact.possibleWrites().opaqueCode() != null
        || Stream.concat(Stream.of(command.effects()), storedCode())
            .anyMatch(SqlEffects::maySplitPeriods)) {
      expected.setIncomplete();
    }
    return expected;
  }

  private void addWrite(Write write, Relation relation) {
    Set<ChangeKind> changes = write.changes();
    indirect.throughCapturedWrite(relation, changes, write::assigns);
    expected.addWrite(catalog, relation, changes, write::assigns, write.head().container() == null);
    AuditedTable table = recording(relation, catalog.forStatements(relation), changes);
    if (table != null
        && command.writes().size() == 1
        && command.otherWrites().isEmpty()
        && catalog.objects().withDescendants(relation).size() == 1
        && KeyCondition.fixes(write, table.layout().primaryKey())) {
      expected.setByKey();
    }
    boolean reachesAuditedChild = false;
    if (write.reachesChildTables()) {
      for (Relation child : catalog.objects().withDescendants(relation)) {
        reachesAuditedChild |= recording(child, catalog.forStatements(child), changes) != null;
      }
    }
    Cascade whole = Cascade.from(catalog, relation, changes, write::assigns);
    whole
        .steps()
        .forEach(
            step ->
                recording(step.child(), catalog.forCascades(step.child()), Set.of(step.effect())));
    Cascade cascade = whole.toAuditedTables(catalog);
    cascade
        .steps()
        .forEach(step -> refuse(CapturePreconditions.forCascadeInto(catalog, step.child())));
    suspectHiddenRows(cascade);
    if (table != null || reachesAuditedChild || !cascade.isEmpty()) {
      auditedWrites.add(new AuditedWrite(write, relation, table, cascade));
    }
  }

  /** Foreign keys ignore row-level security, so they can reach rows that a capture does not see. */
  private void suspectHiddenRows(Cascade cascade) {
    if (CapturePreconditions.mayHideRows(catalog, cascade)) {
      for (Cascade.Step step : cascade.steps()) {
        AuditedTable child = catalog.forCascades(step.child());
        if (child != null) {
          suspected.put(child.relation(), CapturePreconditions.hiddenRows(child));
        }
      }
    }
  }

  private void addTruncate(MentionedWrite mention, Relation named) {
    Set<Relation> roots =
        mention.cascades() ? catalog.objects().withReferrers(named) : Set.of(named);
    for (Relation root : roots) {
      indirect.throughCapturedWrite(root, mention.changes(), column -> false);
      boolean alone =
          root.kind() != Relation.Kind.PARTITIONED && (mention.only() || !root.equals(named));
      for (Relation relation : alone ? Set.of(root) : catalog.objects().withDescendants(root)) {
        expected.addTruncate(catalog, relation);
        TruncatedTable part =
            new TruncatedTable(
                relation,
                recording(relation, catalog.forStatements(relation), mention.changes()),
                relation.equals(named) ? mention.table() : null);
        truncated.merge(relation, part, (first, later) -> later.name() == null ? first : later);
      }
    }
  }

  private void addUnseenWrite(MentionedWrite mention) {
    String route =
        command.kind() == Command.Kind.DATA
            ? "a form of " + mention.verb().identifier(0).key() + " that is not understood"
            : command.description();
    for (Relation relation : catalog.objects().candidates(mention.table())) {
      (command.is(Verb.ANONYMOUS_BLOCK) ? called : indirect)
          .throughUnseenWrite(relation, mention.changes(), mention.cascades(), route);
    }
  }

  /**
   * Remembers whether triggers or the wrapper record these changes. {@code uncovered} is the
   * audited table without the changes that its triggers record. Returns it if any of these changes
   * is left for the wrapper, and otherwise null.
   */
  private @Nullable AuditedTable recording(
      Relation relation, @Nullable AuditedTable uncovered, Set<ChangeKind> changes) {
    AuditedTable table = catalog.tableOf(relation);
    if (table == null) {
      return null;
    }
    refuse(CapturePreconditions.forUnevenTriggers(catalog, relation, changes));
    if (changes.stream()
        .anyMatch(
            change -> table.records(change) && (uncovered == null || !uncovered.records(change)))) {
      triggered.add(relation);
    }
    if (uncovered == null || !uncovered.recordsAny(changes)) {
      return null;
    }
    tables.add(table);
    planned
        .computeIfAbsent(table.relation(), it -> EnumSet.noneOf(ChangeKind.class))
        .addAll(changes);
    return uncovered;
  }

  private void refuseUnseen(AuditedTable table, String route) {
    tables.add(table);
    refuse(CapturePreconditions.indirectWrite(table, route));
  }

  /** The first reason is the one that is reported. */
  private void refuse(@Nullable Refusal reason) {
    refusal = refusal == null ? reason : refusal;
  }

  private Stream<SqlEffects> storedCode() {
    return Stream.concat(called.storedCode().stream(), indirect.storedCode().stream());
  }

  private PossibleWrites possibleWrites() {
    // What EXECUTE runs has been read from the session.
    boolean isOpaque =
        (command.effects().buildsSql() && !command.is(Verb.EXECUTE))
            || command.isBlockInOtherLanguage();
    Optional<String> opaqueCode =
        isOpaque
            ? Optional.of(command.description())
            : called.opaqueRoute().or(indirect::opaqueRoute);
    return new PossibleWrites(opaqueCode.orElse(null), suspected, planned);
  }

  private Impact impact(boolean runsStoredCode) {
    SqlEffects own = command.effects();
    boolean isCall = command.kind() == Command.Kind.CALL;
    List<SqlEffects> behind = storedCode().toList();
    // The text of a call, such as an anonymous block, is code too.
    List<SqlEffects> code =
        Stream.concat(Stream.of(own).filter(it -> isCall), storedCode()).toList();
    Set<String> calls = new HashSet<>(own.calls());
    List<DdlTargets> ddl = new ArrayList<>(List.of(command.ddlTargets()));
    for (SqlEffects each : behind) {
      calls.addAll(each.calls());
      ddl.add(each.ddlTargets());
    }
    boolean isDdl = command.kind() == Command.Kind.DDL;
    Set<Trait> traits = EnumSet.noneOf(Trait.class);
    if (runsStoredCode) {
      traits.add(Trait.RUNS_STORED_CODE);
    }
    if (runsStoredCode
        || indirect.opaqueRoute().isPresent()
        || behind.stream().anyMatch(each -> !each.words().isEmpty())) {
      traits.add(Trait.REACHES_STORED_CODE);
    }
    if (isDdl || code.stream().anyMatch(SqlEffects::mayChangeSchema)) {
      traits.add(Trait.CHANGES_SCHEMA);
    }
    if (isCall && code.stream().anyMatch(SqlEffects::endsTransaction)) {
      traits.add(Trait.COMMITS);
    }
    if (own.callsSettingFunction()
        || behind.stream().anyMatch(SqlEffects::callsSettingFunction)
        || code.stream().anyMatch(SqlEffects::mayChangeSearchPath)) {
      traits.add(Trait.CHANGES_SEARCH_PATH);
    }
    if (isCall
        || own.buildsSql()
        || behind.stream().anyMatch(SqlEffects::buildsSql)
        // DDL can set off an event trigger.
        || (isDdl && !command.ddlTargets().isEmpty())
        // A capture can fire the table's triggers too, as when it deletes the rows of a TRUNCATE.
        || tables.stream()
            .anyMatch(it -> catalog.objects().captureTrigger(it.relation()) != null)) {
      traits.add(Trait.MAY_FIRE_TRIGGERS);
    }
    triggered.addAll(called.triggered().keySet());
    triggered.addAll(indirect.triggered().keySet());
    return Impact.of(traits, calls, catalog.ownersOfTriggers(triggered), DdlTargets.union(ddl));
  }
}
