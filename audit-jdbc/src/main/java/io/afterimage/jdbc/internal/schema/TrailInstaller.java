package io.afterimage.jdbc.internal.schema;

import io.afterimage.Capture;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.spi.Dialect;
import io.afterimage.jdbc.internal.spi.TrailSchema;
import io.afterimage.jdbc.internal.sql.Jdbc;
import io.afterimage.jdbc.internal.store.EntryTable;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;

/** Creates, validates and upgrades the trail. Its connections are in autocommit. */
public final class TrailInstaller {
  /** What {@link #installOrValidate} found or did. */
  public enum Outcome {
    READ_ONLY,
    UP_TO_DATE,
    /** The trail was created or upgraded. */
    INSTALLED
  }

  /** What to do about an object that validate mode may not create. */
  static final String REMEDY =
      "Run the script from AuditSetup or the command line, or set trail.ddl: create.";

  private static final int ATTEMPTS = 5;
  private static final List<String> TRAIL_COLUMNS = List.of(EntryTable.COLUMNS.split(", ", -1));
  // Keeps installers in one JVM apart, since an embedded engine has no advisory lock.
  static final Lock IN_THIS_JVM = new ReentrantLock();

  private final Dialect dialect;
  private final TrailSchema schema;
  private final TrailNames names;
  private final Settings settings;

  public TrailInstaller(Trail trail) {
    this.dialect = trail.dialect();
    this.schema = dialect.schema();
    this.names = trail.names();
    this.settings = trail.settings();
  }

  /** The statements as one text that a migration tool or a command-line client can run. */
  public String script(List<String> statements) {
    return statements.stream().map(schema::terminated).collect(Collectors.joining("\n"));
  }

  /** Makes sure that entries can be written, unless the database is read-only. */
  public Outcome installOrValidate(Connection connection) throws SQLException {
    List<String> missing = checkUsable(connection);
    if (schema.isReadOnly(connection)) {
      return Outcome.READ_ONLY;
    }
    schema.checkServer(connection);
    boolean outdated = isOutdated(connection, missing);
    if (outdated) {
      if (settings.validateOnly()) {
        throw new SQLException(validationMessage(outdated, missing), "55000");
      }
      upgrade(connection);
    } else if (!missing.isEmpty()) {
      if (settings.validateOnly()) {
        throw new SQLException(validationMessage(outdated, missing), "42P01");
      }
      create(connection);
    }
    // This also lets the trail's writers call the functions that are not for everyone.
    new DdlScriptRunner(schema).protectTrail(connection, LockWait.PERSISTENT);
    Optional<String> lacking = lackOfPrivileges(connection);
    if (lacking.isPresent()) {
      throw new SQLException(lacking.get(), "42501");
    }
    schema.adoptCopy(connection);
    return outdated || !missing.isEmpty() ? Outcome.INSTALLED : Outcome.UP_TO_DATE;
  }

  /** Why validate mode rejects a trail that is outdated, or that lacks these objects. */
  public String validationMessage(boolean outdated, List<String> missing) {
    return outdated
        ? outdatedMessage() + " " + REMEDY
        : "The trail is not installed: " + String.join(", ", missing) + " not found. " + REMEDY;
  }

  /** The sentences that name the grants which recording needs and the user lacks, if any. */
  public Optional<String> lackOfPrivileges(Connection connection) throws SQLException {
    List<String> lacking =
        schema.missingPrivileges(
            connection,
            settings.tables().stream().anyMatch(rule -> settings.captureOf(rule) == Capture.PROXY),
            !settings.sinks().isEmpty()
                || (settings.hasChangeTables() && !settings.validateOnly()));
    return lacking.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "The database user cannot keep the trail. Grant it "
                + String.join(", ", lacking)
                + ".");
  }

  /** The sentences that name the grants without which the user would overlook triggers, if any. */
  public Optional<String> lackOfPrivileges(Connection connection, Catalog catalog)
      throws SQLException {
    List<String> lacking = schema.missingPrivilegesForTriggers(connection, schemasOf(catalog));
    return lacking.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "The database user cannot see triggers, so what they write could go unrecorded. Grant it "
                + String.join(", ", lacking)
                + ".");
  }

  /** The schemas of the trail and of the audited tables. */
  public Set<String> schemasOf(Catalog catalog) {
    Set<String> schemas = new TreeSet<>(Set.of(names.schema()));
    catalog.auditedTables().forEach(table -> schemas.add(table.relation().schema()));
    return schemas;
  }

  /**
   * Returns the names of the trail's missing objects. Fails if the trail has a newer format, or
   * another table has its name.
   */
  public List<String> checkUsable(Connection connection) throws SQLException {
    List<String> missing = new ArrayList<>(schema.missingObjects(connection));
    if (!missing.contains(names.sql(TrailNames.FORMAT_TABLE)) && storedFormat(connection) == 0) {
      missing.add("its format version");
    }
    if (!missing.contains(names.sql())) {
      checkColumns(connection);
    }
    return missing;
  }

  public List<String> statements(Connection connection) throws SQLException {
    List<String> statements = new ArrayList<>();
    // Even with IF NOT EXISTS, this takes a right that the owner of an existing schema may lack.
    if (!TrailNames.schemaExists(connection, names.schema())) {
      statements.add("CREATE SCHEMA IF NOT EXISTS " + names.quoted(names.schema()));
    }
    statements.addAll(schema.createSequences());
    statements.addAll(TrailTables.statements(dialect, names));
    statements.addAll(schema.afterTables());
    statements.addAll(closingStatements());
    return statements;
  }

  List<String> closingStatements() {
    String format = names.sql(TrailNames.FORMAT_TABLE);
    List<String> statements = new ArrayList<>();
    statements.add(
        "INSERT INTO %s (version) SELECT %s WHERE NOT EXISTS (SELECT 1 FROM %s)"
            .formatted(format, TrailNames.FORMAT, format));
    statements.addAll(schema.closingStatements());
    return statements;
  }

  /** Whether there is a trail of an older format. */
  public boolean isOutdated(Connection connection) throws SQLException {
    return isOutdated(connection, schema.missingObjects(connection));
  }

  private boolean isOutdated(Connection connection, List<String> missing) throws SQLException {
    int version =
        missing.contains(names.sql(TrailNames.FORMAT_TABLE)) ? 0 : storedFormat(connection);
    if (version > 0 && version < TrailNames.FORMAT) {
      return true;
    }
    // A clean-up that empties all tables takes the version with it, and logical replication brings
    // the new version without the DDL.
    return !missing.contains(names.sql())
        && !schema.upgrade().steps(connection, List.of()).isEmpty();
  }

  /** The message for a trail that {@link #isOutdated}. */
  public String outdatedMessage() {
    return "The trail %s has an older format, and must be upgraded to format %s."
        .formatted(names.sql(), TrailNames.FORMAT);
  }

  /** Upgrades a trail that {@link #isOutdated}, whatever the settings say. */
  public void upgrade(Connection connection) throws SQLException {
    withRetries("upgrade", () -> new FormatUpgrade(dialect, names, this).run(connection));
  }

  /** The upgrade as a script, followed by the other statements. */
  public List<String> upgradeScript(Connection connection, List<String> others)
      throws SQLException {
    return new FormatUpgrade(dialect, names, this).script(connection, others);
  }

  /** Returns 0 if no version is stored yet, and fails for a newer one. */
  private int storedFormat(Connection connection) throws SQLException {
    String table = names.sql(TrailNames.FORMAT_TABLE);
    int version = Jdbc.one(connection, "SELECT MAX(version) FROM " + table, row -> row.getInt(1));
    if (version > TrailNames.FORMAT) {
      throw new SQLException(
          "The trail %s has format version %s, and this release writes version %s. Upgrade Afterimage."
              .formatted(names.sql(), version, TrailNames.FORMAT),
          "55000");
    }
    return version;
  }

  // Many applications already have a table called audit_log.
  private void checkColumns(Connection connection) throws SQLException {
    List<String> lacking = new ArrayList<>(TRAIL_COLUMNS);
    try (ResultSet columns = names.trailColumns(connection)) {
      while (columns.next()) {
        if (columns.getString("TABLE_NAME").equals(names.trail())) {
          lacking.remove(columns.getString("COLUMN_NAME").toLowerCase(Locale.ROOT));
        }
      }
    }
    if (!lacking.isEmpty()) {
      throw new SQLException(
          "The table %s lacks the trail's columns %s. If it is another table, set trail.name or trail.schema."
              .formatted(names.sql(), String.join(", ", lacking)),
          "42703");
    }
  }

  private void create(Connection connection) throws SQLException {
    IN_THIS_JVM.lock();
    try {
      withRetries("create", () -> createOnce(connection));
    } finally {
      IN_THIS_JVM.unlock();
    }
  }

  private interface Ddl {
    void run() throws SQLException;
  }

  private void withRetries(String verb, Ddl ddl) throws SQLException {
    for (int attempt = 1; ; attempt++) {
      try {
        ddl.run();
        return;
      } catch (SQLException e) {
        if (Jdbc.isOutage(e) || String.valueOf(e.getSQLState()).matches("55P03|57014")) {
          throw e;
        } else if (attempt == ATTEMPTS) {
          throw new SQLException(
              "Could not %s the trail %s. Without DDL rights, have the script from AuditSetup run and set trail.ddl: validate. The database said: %s"
                  .formatted(verb, names.sql(), e.getMessage()),
              e.getSQLState(),
              e);
        }
        // Another process may have been changing the same object.
      }
    }
  }

  private void createOnce(Connection connection) throws SQLException {
    connection.setAutoCommit(false);
    try {
      schema.lockForInstallation(connection);
      // Another instance may have created the trail first. Even DDL with IF NOT EXISTS would then
      // wait for that instance's writers.
      if (!schema.missingObjects(connection).isEmpty() || storedFormat(connection) == 0) {
        for (String sql : statements(connection)) {
          Jdbc.execute(connection, sql);
        }
      }
      connection.commit();
    } finally {
      connection.rollback();
      connection.setAutoCommit(true);
    }
  }
}
