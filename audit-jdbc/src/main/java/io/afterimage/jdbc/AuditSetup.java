package io.afterimage.jdbc;

import io.afterimage.AuditConfig;
import io.afterimage.jdbc.internal.dialect.Dialects;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.schema.ApplicationGrants;
import io.afterimage.jdbc.internal.schema.DdlScriptRunner;
import io.afterimage.jdbc.internal.schema.LockWait;
import io.afterimage.jdbc.internal.schema.TrailInstaller;
import io.afterimage.jdbc.internal.setup.SetupScript;
import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.sql.DataSource;

/**
 * Prints, installs and checks the tables and triggers that {@link AuditDataSource#wrap} would
 * otherwise create. It is meant for a DBA, a migration tool or a build. Instances are immutable.
 */
public final class AuditSetup {
  private final Trail trail;
  private final List<String> users;
  private final List<String> maintainers;
  private final List<String> auditors;

  private AuditSetup(
      Trail trail, List<String> users, List<String> maintainers, List<String> auditors) {
    this.trail = trail;
    this.users = users;
    this.maintainers = maintainers;
    this.auditors = auditors;
  }

  /**
   * Returns the set-up of one configuration in one database. It changes nothing.
   *
   * @throws SQLException if the database cannot be reached or is not supported
   */
  public static AuditSetup of(DataSource dataSource, AuditConfig config) throws SQLException {
    return new AuditSetup(Dialects.openTrail(dataSource, config), List.of(), List.of(), List.of());
  }

  /**
   * Returns a copy that also gives a database user the rights to add to the trail, and takes away
   * those to alter it. It does not touch the rights on the application's own tables.
   *
   * @param user as written without quotes; on MariaDB and MySQL, {@code name} or {@code name@host}
   */
  public AuditSetup grantingTo(String user) {
    return new AuditSetup(trail, with(users, user), maintainers, auditors);
  }

  /**
   * Returns a copy that also gives a database user the rights to seal, purge and erase. To verify,
   * it needs SELECT on the audited tables too.
   */
  public AuditSetup grantingMaintenanceTo(String user) {
    return new AuditSetup(trail, users, with(maintainers, user), auditors);
  }

  /**
   * Returns a copy that also gives a database user the rights to read and verify the trail, and
   * takes away those to write it. Of the audited tables, the user can read the recorded columns,
   * and loses SELECT on masked and excluded ones.
   *
   * @throws IllegalArgumentException if the user is PUBLIC
   */
  public AuditSetup grantingReadingTo(String auditor) {
    if (auditor.equalsIgnoreCase("public")) {
      throw new IllegalArgumentException(
          "PUBLIC stands for every user. Name the auditor's own user or role.");
    }
    return new AuditSetup(trail, users, maintainers, with(auditors, auditor));
  }

  private static List<String> with(List<String> others, String user) {
    if (user.isBlank()) {
      throw new IllegalArgumentException("The user must not be blank.");
    }
    return Stream.concat(others.stream(), Stream.of(user)).toList();
  }

  /**
   * Returns the SQL that takes the database from its present state to the configured one, including
   * the upgrade of an older stored format. It changes nothing.
   *
   * @throws io.afterimage.AuditConfigException if a configured table or column does not exist
   * @throws SQLException if ordinary writes to an audited table could not be recorded
   */
  public String script() throws SQLException {
    return trail.borrow(
        connection -> {
          SetupScript script = new SetupScript(new AuditRuntime(connection, trail), connection);
          List<String> statements =
              steps(connection, script).stream().flatMap(List::stream).toList();
          TrailInstaller installer = installer();
          return printed(
              installer.isOutdated(connection)
                  ? installer.upgradeScript(connection, statements)
                  : statements);
        });
  }

  /**
   * Runs the statements of {@link #script}, whatever {@code trail.ddl} says. It then takes the
   * snapshots that new subscriptions begin with.
   *
   * @throws SQLException if one fails, or a lock cannot be acquired within about a minute
   */
  public void install() throws SQLException {
    trail.borrow(
        connection -> {
          SetupScript before = new SetupScript(new AuditRuntime(connection, trail), connection);
          List<List<String>> steps = steps(connection, before);
          if (installer().isOutdated(connection)) {
            installer().upgrade(connection);
          }
          for (List<String> step : steps) {
            new DdlScriptRunner(trail.dialect().schema())
                .require(connection, step, LockWait.PERSISTENT, "The installation is not complete");
          }
          before.recordGaps();
          // The user's options may have made a change table that cannot be used.
          SetupScript after = new SetupScript(new AuditRuntime(connection, trail), connection);
          after.installation(List.of(), List.of(), List.of());
          after.takeSnapshots();
          return true;
        });
  }

  /**
   * Returns the SQL that removes all of this trail's capture triggers, and leaves the trail. It
   * changes nothing.
   */
  public String triggerRemovalScript() throws SQLException {
    return trail.borrow(
        connection ->
            printed(
                new SetupScript(new AuditRuntime(connection, trail), connection).triggerRemoval()));
  }

  /**
   * Returns what {@link AuditDataSource#coverage} would, without creating anything.
   *
   * @throws io.afterimage.AuditConfigException if a configured table or column does not exist
   */
  public CoverageReport coverage() throws SQLException {
    return trail.borrow(
        connection -> CoverageSurvey.of(new AuditRuntime(connection, trail), connection));
  }

  /**
   * Returns what is missing, disabled or out of date, and any gaps in the trail, each as a
   * sentence. It changes nothing.
   *
   * @throws io.afterimage.AuditConfigException if a configured table or column does not exist
   */
  public List<String> faults() throws SQLException {
    return trail.borrow(
        connection -> new SetupScript(new AuditRuntime(connection, trail), connection).faults());
  }

  /** Returns whether the DataSource's own user may update or delete entries. It changes nothing. */
  public boolean userMayAlterTrail() throws SQLException {
    return trail.borrow(connection -> ApplicationGrants.mayAlterTrail(connection, trail.names()));
  }

  private TrailInstaller installer() {
    return new TrailInstaller(trail);
  }

  // A client that read the script in another encoding would silently change non-ASCII names.
  private String printed(List<String> statements) {
    boolean ascii = statements.stream().flatMapToInt(String::chars).allMatch(c -> c < 128);
    List<String> first = ascii ? List.of() : trail.dialect().schema().readingUtf8();
    return installer().script(Stream.concat(first.stream(), statements.stream()).toList());
  }

  private List<List<String>> steps(Connection connection, SetupScript script) throws SQLException {
    List<String> writers = new ArrayList<>(quotedUsers(connection, users));
    writers.addAll(quotedUsers(connection, maintainers));
    writers.addAll(quotedUsers(connection, List.of(connection.getMetaData().getUserName())));
    List<String> readers = quotedUsers(connection, auditors);
    for (String reader : readers) {
      if (writers.contains(reader)) {
        throw new IllegalArgumentException(
            reader
                + " would lose the rights to write the trail. Give the auditor a user of its own.");
      }
    }
    return script.installation(
        quotedUsers(connection, users), quotedUsers(connection, maintainers), readers);
  }

  private List<String> quotedUsers(Connection connection, List<String> names) throws SQLException {
    List<String> quoted = new ArrayList<>();
    for (String user : names) {
      quoted.add(trail.dialect().schema().spellingOfUser(connection, user));
    }
    return quoted;
  }
}
