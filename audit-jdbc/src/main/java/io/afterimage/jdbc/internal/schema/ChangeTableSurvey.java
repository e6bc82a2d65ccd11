package io.afterimage.jdbc.internal.schema;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditConfigException;
import io.afterimage.internal.ChangeTableRule;
import io.afterimage.internal.Problems;
import io.afterimage.internal.TableRule;
import io.afterimage.jdbc.internal.catalog.AuditedTable;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Column;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.feed.FeedRegistry;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.feed.ChangeTable;
import io.afterimage.jdbc.internal.spi.feed.ChangeTableMetaColumn;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.value.ValueType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares the change tables in the database with those that the configuration asks for. */
public final class ChangeTableSurvey {
  /** What is wrong with a change table. */
  enum Problem {
    /** It gets no rows, so those that the trail has meanwhile must be copied. */
    MISSING("is not installed"),
    OTHER_OPTIONS("is installed with other options"),
    /** It gets every value, some of them in the overflow column. */
    COLUMNS_DIFFER("has not followed its source"),
    /** It gets every value, but from a feed that an earlier release has made. */
    OLD_FORMAT("has a feed of an older format"),
    UNWANTED("is still filled, although it has been stopped or dropped");

    private final String description;

    Problem(String description) {
      this.description = description;
    }
  }

  /**
   * The work that mends one change table.
   *
   * @param creates whether the first step creates the table
   * @param steps scripts; the application can go on writing after each of them
   */
  public record Task(
      ChangeTable table, Problem problem, boolean creates, List<List<String>> steps) {
    @Override
    public String toString() {
      return "The change table %s of %s %s"
          .formatted(table.name(), table.source(), problem.description);
    }
  }

  private final Connection connection;
  private final Dialect dialect;
  private final TrailNames names;
  private final Catalog catalog;
  private final FeedRegistry registry;
  private final Set<String> active;
  private final Set<String> outdated = new HashSet<>();
  private final Map<TableId, ChangeTable> registered = new LinkedHashMap<>();
  // By source, the change table that it has, or will have once the tasks are done.
  private final Map<TableId, TableId> filled = new LinkedHashMap<>();
  private final List<Task> tasks = new ArrayList<>();
  private final List<List<String>> steps = new ArrayList<>();

  public ChangeTableSurvey(
      Connection connection, Dialect dialect, TrailNames names, Catalog catalog)
      throws SQLException {
    this.connection = connection;
    this.dialect = dialect;
    this.names = names;
    this.catalog = catalog;
    this.registry = new FeedRegistry(names, dialect);
    this.active = dialect.feeds().active(connection);
    if (!active.isEmpty() && catalog.objects().table(names.id(TrailNames.FEED)) != null) {
      registry.changeTables(connection).forEach(table -> registered.put(table.source(), table));
      outdated.addAll(registry.outdated(connection));
    }
    registered.values().forEach(table -> filled.put(table.source(), table.name()));
    Map<TableId, ChangeTable> unconfigured = new LinkedHashMap<>(registered);
    List<AuditedTable> configured = new ArrayList<>();
    for (AuditedTable table : catalog.auditedTables()) {
      TableRule rule = catalog.ruleOf(table);
      ChangeTableRule options = rule.changeTable();
      if (options != null || rule.stopsChangeTable()) {
        ChangeTable present = unconfigured.remove(TableId.of(table.relation()));
        if (options != null && table.problem() == null) {
          configured.add(table);
          filled.remove(TableId.of(table.relation()));
        } else if (options == null && present != null) {
          stop(present);
        }
      }
    }
    // With its table gone, a feed would fail every write to the source.
    // The catalog may hide the table from this user, so the table itself is queried too.
    for (ChangeTable table : unconfigured.values()) {
      if (catalog.objects().table(table.name()) == null
          && Jdbc.isMissing(connection, names.quoted(table.name()))) {
        stop(table);
      }
    }
    // These come last, so that one can take the name that another gives up.
    Problems problems = new Problems();
    for (AuditedTable table : configured) {
      try {
        compare(
            table,
            requireNonNull(catalog.ruleOf(table).changeTable()),
            registered.get(TableId.of(table.relation())));
      } catch (AuditConfigException e) {
        problems.add(e);
      }
    }
    problems.throwIfAny();
  }

  public List<Task> tasks() {
    return tasks;
  }

  /**
   * The scripts of all tasks, and those that install the up-to-date feeds again. A printed script
   * is thus complete, whatever is installed already.
   */
  public List<List<String>> steps() {
    return steps;
  }

  /** All change tables that are being filled, or will be once the tasks are done. */
  public Set<TableId> tables() {
    return new LinkedHashSet<>(filled.values());
  }

  /** As {@link #tables}, keyed by their sources. */
  Map<TableId, TableId> bySource() {
    return filled;
  }

  private void claimName(TableId name, TableId source) {
    for (TableId other : List.copyOf(filled.keySet())) {
      if (!name.equals(filled.get(other))) {
        continue;
      }
      if (catalog.objects().table(other) != null) {
        throw ChangeTableNames.clash(name, other, source);
      }
      // That source was renamed or dropped. A later table of its name must not write here.
      stop(requireNonNull(registered.get(other)));
    }
    filled.put(source, name);
  }

  private void stop(ChangeTable table) {
    filled.remove(table.source());
    List<String> script = registry.removalScript(dialect.feeds(), table.id());
    steps.add(script);
    tasks.add(new Task(table, Problem.UNWANTED, false, List.of(script)));
  }

  private void compare(AuditedTable table, ChangeTableRule rule, @Nullable ChangeTable present)
      throws SQLException {
    TableId source = TableId.of(table.relation());
    TableId name =
        ChangeTableNames.resolve(connection, dialect, names, catalog.objects(), rule, source);
    claimName(name, source);
    ChangeTableLayout layout =
        ChangeTableLayout.of(connection, dialect, names, catalog.objects(), name, source);
    List<String> wanted =
        ChangeTableNames.wanted(
            rule,
            table.keyless() ? List.of() : Column.names(table.key()),
            Column.names(table.layout().columns()));
    Map<String, ValueType> columns = new LinkedHashMap<>();
    for (Column column : table.recorded()) {
      if (wanted.isEmpty() || wanted.contains(column.name())) {
        columns.put(column.name(), dialect.types().forCopy(connection, column.type()));
      }
    }
    layout.accommodate(ChangeTableMetaColumn.with(rule.metadata()), columns);
    boolean allFit = columns.keySet().stream().noneMatch(ChangeTableMetaColumn::isReserved);
    ChangeTable target =
        new ChangeTable(
                name,
                source,
                rule.values(),
                rule.metadata(),
                wanted,
                layout.valueColumns(wanted),
                allFit ? table.shape().id() : 0)
            .in(names);
    List<String> ddl = layout.statements(rule.options());

    List<List<String>> work = new ArrayList<>();
    boolean hasFeed =
        present != null
            && layout.exists()
            && present.name().equals(name)
            && active.contains(target.id());
    if (hasFeed && !layout.renamed().isEmpty()) {
      work.add(installFeed(requireNonNull(present).without(layout.renamed())));
    }
    if (!ddl.isEmpty()) {
      work.add(ddl);
    }
    work.add(installFeed(target));
    steps.addAll(work);
    if (!hasFeed) {
      tasks.add(new Task(target, Problem.MISSING, !layout.exists(), work));
    } else if (!target.hasOptionsOf(requireNonNull(present))) {
      tasks.add(new Task(target, Problem.OTHER_OPTIONS, false, work));
    } else if (!ddl.isEmpty() || !target.hasColumnsOf(present)) {
      tasks.add(new Task(target, Problem.COLUMNS_DIFFER, false, work));
    } else if (outdated.contains(target.id())) {
      tasks.add(new Task(target, Problem.OLD_FORMAT, false, work));
    }
  }

  private List<String> installFeed(ChangeTable table) {
    return Stream.of(
            dialect.feeds().installation(table),
            registry.registration(table),
            dialect.feeds().activation())
        .flatMap(List::stream)
        .toList();
  }
}
