package io.afterimage;

import static java.util.Objects.requireNonNull;

import io.afterimage.internal.NamePattern;
import io.afterimage.internal.Retention;
import io.afterimage.internal.Settings;
import io.afterimage.internal.SubscriptionRule;
import io.afterimage.internal.TablePattern;
import io.afterimage.internal.config.ChangeTableDraft;
import io.afterimage.internal.config.RetentionParser;
import io.afterimage.internal.config.SettingsDraft;
import io.afterimage.internal.config.SubscriptionDraft;
import io.afterimage.internal.config.TableDraft;
import io.afterimage.internal.config.YamlSettings;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Period;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Which tables to audit, and how. A configuration is immutable.
 *
 * <pre>{@code
 * AuditConfig fromFile = AuditConfig.fromYaml(Path.of("audit.yml"));
 * AuditConfig inCode =
 *     AuditConfig.builder().table("book").table("customer", t -> t.mask("card_number")).build();
 * }</pre>
 *
 * <p>An invalid setting throws {@link AuditConfigException}. Whether the tables and columns exist
 * is checked later, when a data source is wrapped.
 */
public final class AuditConfig {
  static final String BUILDER = "the builder";

  static {
    Settings.registerAccessor(config -> config.settings);
  }

  private final Settings settings;

  private AuditConfig(Settings settings) {
    this.settings = settings;
  }

  /** Reads a YAML file in UTF-8. */
  public static AuditConfig fromYaml(Path file) {
    try (InputStream yaml = Files.newInputStream(file)) {
      return new AuditConfig(YamlSettings.read(yaml, file.toString()));
    } catch (NoSuchFileException e) {
      throw new AuditConfigException("There is no file " + file.toAbsolutePath() + ".", e);
    } catch (IOException e) {
      throw unreadable(file.toString(), e);
    }
  }

  /** Reads YAML in UTF-8 from a stream, which it leaves open. */
  public static AuditConfig fromYaml(InputStream yaml) {
    return fromYaml(yaml, "the YAML stream");
  }

  /**
   * Reads YAML in UTF-8 from a stream, which it leaves open.
   *
   * @param source the stream's name in error messages
   */
  public static AuditConfig fromYaml(InputStream yaml, String source) {
    try {
      return new AuditConfig(YamlSettings.read(requireNonNull(yaml, "yaml"), source));
    } catch (IOException e) {
      throw unreadable(source, e);
    }
  }

  /**
   * Reads a YAML resource in UTF-8 through the thread's context class loader.
   *
   * @param resource a name from the root of the class path, with or without a leading slash
   */
  public static AuditConfig fromClasspath(String resource) {
    String name = resource.startsWith("/") ? resource.substring(1) : resource;
    ClassLoader contextLoader = Thread.currentThread().getContextClassLoader();
    try (InputStream yaml =
        contextLoader != null
            ? contextLoader.getResourceAsStream(name)
            : AuditConfig.class.getResourceAsStream("/" + name)) {
      if (yaml == null) {
        throw new AuditConfigException("There is no resource " + name + " on the class path.");
      }
      return new AuditConfig(YamlSettings.read(yaml, name));
    } catch (IOException e) {
      throw unreadable(name, e);
    }
  }

  /**
   * Reads the keys of the YAML format from a framework's flat properties, such as {@code
   * afterimage.tables.book.mask[0]}. Names that do not start with {@code afterimage.} are ignored.
   * A list may be one comma-separated value. Brackets keep a name with dots together, as in {@code
   * afterimage.tables[sales.order].mask}.
   */
  public static AuditConfig fromProperties(Map<String, String> properties) {
    return new AuditConfig(YamlSettings.read(properties));
  }

  /** Returns a builder with the defaults and no tables. */
  public static Builder builder() {
    return new Builder(new SettingsDraft());
  }

  /** Returns the names of the subscriptions, without those that are stopped. */
  public List<String> subscriptions() {
    return settings.subscriptions().stream()
        .filter(rule -> !rule.stopped())
        .map(SubscriptionRule::name)
        .toList();
  }

  /** Returns the relay destination of each subscription that has one, by subscription name. */
  public Map<String, Destination> destinations() {
    Map<String, Destination> destinations = new LinkedHashMap<>();
    for (SubscriptionRule rule : settings.subscriptions()) {
      if (rule.destination() != null) {
        destinations.put(rule.name(), rule.destination());
      }
    }
    return Collections.unmodifiableMap(destinations);
  }

  /** Returns a builder that starts from this configuration, for example to add a sink. */
  public Builder toBuilder() {
    return new Builder(new SettingsDraft(settings));
  }

  static List<NamePattern> patterns(String... names) {
    return Arrays.stream(names).map(name -> NamePattern.parse(name, BUILDER)).toList();
  }

  private static AuditConfigException unreadable(String source, IOException cause) {
    return new AuditConfigException("Cannot read " + source + ": " + cause, cause);
  }

  /**
   * Builds a configuration in Java, with the options of the YAML format as well as sinks and
   * context suppliers. Not thread-safe.
   *
   * <p>Names are written as in YAML: {@code *} matches any run of characters, a trailing {@code ?}
   * marks a name that need not exist, and a name in double quotes is literal.
   */
  public static final class Builder {
    private final SettingsDraft draft;

    private Builder(SettingsDraft draft) {
      this.draft = draft;
    }

    /**
     * Audits all columns and operations of a table, given as {@code table} or {@code schema.table}.
     */
    public Builder table(String name) {
      return table(name, options -> {});
    }

    /** Audits a table, given as {@code table} or {@code schema.table}, with options. */
    public Builder table(String name, Consumer<TableBuilder> options) {
      TableDraft table = new TableDraft(name, BUILDER);
      options.accept(new TableBuilder(table));
      draft.tables().add(table.toRule());
      return this;
    }

    /**
     * Leaves out a table or a pattern that another pattern would audit, as {@code name: false} does
     * in YAML. Only a narrower name or pattern audits such a table all the same. The order of the
     * calls does not matter.
     */
    public Builder excludeTable(String name) {
      draft.tables().leaveOut(TablePattern.parse(name, BUILDER));
      return this;
    }

    /**
     * Accepts that writes by one route are not recorded, so that the coverage report does not count
     * it as a gap. It changes nothing about how those writes are handled.
     *
     * @param table a name or a pattern; without a schema, it matches in every schema
     * @param via the route as the report describes it, such as {@code the view cheap}
     */
    public Builder acceptRoute(String table, String via) {
      draft.acceptRoute(TablePattern.parse(table, BUILDER), via);
      return this;
    }

    /**
     * Sets the capture mode of the tables that do not set their own. The default is {@link
     * Capture#PROXY}.
     */
    public Builder capture(Capture capture) {
      draft.capture(requireNonNull(capture, "capture"));
      return this;
    }

    /**
     * Names the audit table, by default {@code audit_log}. The name has at most 40 ASCII letters,
     * digits and underscores.
     */
    public Builder trailName(String name) {
      draft.trailName(name, BUILDER);
      return this;
    }

    /**
     * Names the schema of the audit table and its companion tables. The default is the connection's
     * current schema.
     */
    public Builder trailSchema(String schema) {
      draft.trailSchema(schema, BUILDER);
      return this;
    }

    /** If true, checks that the library's own tables exist instead of creating them. */
    public Builder validateOnly(boolean validateOnly) {
      draft.validateOnly(validateOnly);
      return this;
    }

    /**
     * If true, wrapping a DataSource succeeds even though configured tables or columns are missing.
     * Use it when the application creates its schema through the audited DataSource.
     */
    public Builder deferTableCheck(boolean deferTableCheck) {
      draft.deferTableCheck(deferTableCheck);
      return this;
    }

    /**
     * If true, a write that cannot be recorded is allowed instead of refused, and leaves a GAP
     * event.
     */
    public Builder trial(boolean trial) {
      draft.trial(trial);
      return this;
    }

    /**
     * Sets how often to check whether other clients have changed the schema. The range is zero to
     * 365 days, and the default is one second.
     */
    public Builder catalogCheckInterval(Duration interval) {
      draft.catalogCheckInterval(interval, BUILDER);
      return this;
    }

    /** If true, refuses writes to audited tables when the context has no user. */
    public Builder requireUser(boolean requireUser) {
      draft.requireUser(requireUser);
      return this;
    }

    /**
     * Refuses writes to audited tables unless the context has a value that is not blank for each of
     * these tag keys. A later call replaces the keys.
     */
    public Builder requireTags(String... keys) {
      draft.requireTags(List.of(keys), BUILDER);
      return this;
    }

    /**
     * Makes the context's user readable in SQL, for example by the application's own triggers, as a
     * variable with a dotted name such as {@code var.logged_user}.
     */
    public Builder publishUserAs(String name) {
      draft.publishUserAs(name, BUILDER);
      return this;
    }

    /**
     * Makes the transaction's name readable in SQL, as {@link #publishUserAs} does for the user.
     */
    public Builder publishNameAs(String name) {
      draft.publishNameAs(name, BUILDER);
      return this;
    }

    /** Makes the tags readable in SQL, as {@link #publishUserAs} does for the user. */
    public Builder publishTagsAs(String name) {
      draft.publishTagsAs(name, BUILDER);
      return this;
    }

    /** Adds a subscription that gets every change. */
    public Builder subscription(String name) {
      return subscription(name, options -> {});
    }

    /**
     * Adds a subscription with options. Its name has up to 64 ASCII letters, digits, dots, hyphens
     * and underscores.
     */
    public Builder subscription(String name, Consumer<SubscriptionBuilder> options) {
      SubscriptionDraft subscription = new SubscriptionDraft(name, BUILDER);
      options.accept(new SubscriptionBuilder(subscription));
      draft.subscription(subscription.toRule(), BUILDER);
      return this;
    }

    /**
     * Removes a subscription and its messages from the database. Merely leaving a subscription out
     * of the configuration does not remove it.
     */
    public Builder stopSubscription(String name) {
      SubscriptionDraft subscription = new SubscriptionDraft(name, BUILDER);
      subscription.stop();
      draft.subscription(subscription.toRule(), BUILDER);
      return this;
    }

    /** If true, consumers remove each entry from the trail once no subscription waits for it. */
    public Builder keepOnlyUndelivered(boolean onlyUndelivered) {
      draft.keepsTrail(!onlyUndelivered);
      return this;
    }

    /**
     * Sets how long entries are kept, for the tables that do not set their own retention. Old
     * entries are removed only when a purge runs.
     */
    public Builder retention(Period period) {
      draft.retention(RetentionParser.of(period, BUILDER));
      return this;
    }

    /** Adds a sink. Sinks are called in the order in which they were added. */
    public Builder sink(AuditSink sink) {
      draft.sink(requireNonNull(sink, "sink"));
      return this;
    }

    /**
     * Adds a source of the context, such as a security framework's current user. The supplier is
     * called on the thread that runs the statement and may return null. An open scope takes
     * precedence over it, and so does a supplier that was added earlier.
     */
    public Builder contextSupplier(Supplier<@Nullable AuditContext> supplier) {
      draft.contextSupplier(requireNonNull(supplier, "supplier"));
      return this;
    }

    /**
     * If true, the supplier's user also takes precedence over the user of a scope that closed
     * earlier in the same transaction. Enable this only if an ORM's pending changes are flushed
     * {@linkplain AuditContext#beforeScopeChange before a scope closes}; otherwise they are
     * attributed to the wrong user.
     */
    public Builder supplierBeatsClosedScopes(boolean beats) {
      draft.supplierBeatsClosedScopes(beats);
      return this;
    }

    /** Returns the configuration, which needs at least one table. */
    public AuditConfig build() {
      return new AuditConfig(draft.toSettings(BUILDER));
    }
  }

  /**
   * The options of one table or pattern. Repeated calls of a method that takes a list add to it.
   */
  public static final class TableBuilder {
    private final TableDraft draft;

    private TableBuilder(TableDraft draft) {
      this.draft = draft;
    }

    /** Sets this table's capture mode. */
    public TableBuilder capture(Capture capture) {
      draft.capture(requireNonNull(capture, "capture"));
      return this;
    }

    /** Names the schema or a pattern of schemas. The default is the connection's search path. */
    public TableBuilder schema(String schema) {
      draft.schema(NamePattern.parse(schema, BUILDER));
      return this;
    }

    /** Records only these columns and the key. Cannot be combined with {@link #exclude}. */
    public TableBuilder include(String... columns) {
      draft.include(patterns(columns), BUILDER);
      return this;
    }

    /** Leaves these columns out of the images. Cannot be combined with {@link #include}. */
    public TableBuilder exclude(String... columns) {
      draft.exclude(patterns(columns), BUILDER);
      return this;
    }

    /** Hides these columns' values. Entries still say whether they changed. */
    public TableBuilder mask(String... columns) {
      draft.mask(patterns(columns));
      return this;
    }

    /**
     * Names the columns that identify a row, in place of the primary key. Patterns are not allowed.
     */
    public TableBuilder key(String... columns) {
      draft.key(patterns(columns), BUILDER);
      return this;
    }

    /** Records only these of {@code INSERT}, {@code UPDATE} and {@code DELETE}. */
    public TableBuilder operations(Operation... operations) {
      draft.operations(List.of(operations), BUILDER);
      return this;
    }

    /** If true, an update that changes no recorded or masked column leaves no entry. */
    public TableBuilder skipUnchanged(boolean skipUnchanged) {
      draft.skipUnchanged(skipUnchanged);
      return this;
    }

    /**
     * Sets the delivery priority of this table's messages. Higher numbers are delivered first, and
     * the default is 0.
     */
    public TableBuilder priority(int priority) {
      draft.priority(priority);
      return this;
    }

    /**
     * Names the integer column that the application uses for optimistic locking. An undo increments
     * it instead of restoring its old value. By default it is recognised by its name, such as
     * {@code version} or {@code lock_version}.
     */
    public TableBuilder versionColumn(String column) {
      draft.versionColumn(NamePattern.parse(column, BUILDER));
      return this;
    }

    /** Makes an undo treat every column as plain data, even one that is named {@code version}. */
    public TableBuilder noVersionColumn() {
      draft.versionColumn(null);
      return this;
    }

    /** Sets how long this table's entries and the rows of its change table are kept. */
    public TableBuilder retention(Period period) {
      draft.retention(RetentionParser.of(period, BUILDER));
      return this;
    }

    /** Exempts this table from the configuration's retention. */
    public TableBuilder retainForever() {
      draft.retention(Retention.FOREVER);
      return this;
    }

    /**
     * Also copies this table's changes into a change table, which has typed columns instead of
     * JSON.
     */
    public TableBuilder changeTable(Consumer<ChangeTableBuilder> options) {
      ChangeTableDraft changeTable = new ChangeTableDraft();
      options.accept(new ChangeTableBuilder(changeTable));
      draft.changeTable(changeTable);
      return this;
    }

    /**
     * Stops filling this table's change table, and keeps its rows. Merely leaving the change table
     * out of the configuration does not stop it.
     */
    public TableBuilder stopChangeTable() {
      draft.changeTable(null);
      return this;
    }
  }
}
