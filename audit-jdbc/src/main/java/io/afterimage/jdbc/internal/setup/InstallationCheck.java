package io.afterimage.jdbc.internal.setup;

import io.afterimage.AuditConfigException;
import io.afterimage.internal.Problems;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.runtime.AuditRuntime;
import io.afterimage.jdbc.internal.schema.ChangeTableInstaller;
import io.afterimage.jdbc.internal.schema.ChangeTableSurvey;
import io.afterimage.jdbc.internal.schema.TrailInstaller;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * Finds what would stop the installation, such as a missing grant, and changes nothing. A start
 * that fails before it installs anything can thus list those problems too.
 */
final class InstallationCheck {
  private final AuditRuntime runtime;
  private final Connection connection;
  private final TrailInstaller trail;

  /** The connection is in autocommit. */
  InstallationCheck(AuditRuntime runtime, Connection connection) {
    this.runtime = runtime;
    this.connection = connection;
    this.trail = new TrailInstaller(runtime.trail());
  }

  void addProblems(Catalog catalog, Problems problems) {
    try {
      List<String> missing = trail.checkUsable(connection);
      if (!runtime.dialect.schema().isReadOnly(connection)) {
        checkWritableDatabase(catalog, missing, problems);
      }
    } catch (AuditConfigException e) {
      problems.add(e);
    } catch (SQLException e) {
      problems.add(String.valueOf(e.getMessage()));
    }
  }

  private void checkWritableDatabase(Catalog catalog, List<String> missing, Problems problems)
      throws SQLException {
    runtime.dialect.schema().checkServer(connection);
    trail.lackOfPrivileges(connection, catalog).ifPresent(problems::add);
    boolean outdated = trail.isOutdated(connection);
    if (runtime.settings.validateOnly() && (outdated || !missing.isEmpty())) {
      problems.add(trail.validationMessage(outdated, missing));
    }
    if (!outdated) {
      Optional<String> lacking =
          missing.isEmpty() ? trail.lackOfPrivileges(connection) : Optional.empty();
      lacking.ifPresent(problems::add);
      // The survey reads the trail, so it could fail for want of the same grants.
      if (lacking.isEmpty()) {
        ChangeTableSurvey changeTables =
            new ChangeTableSurvey(connection, runtime.dialect, runtime.trailNames, catalog);
        // Without a trail, its own message covers the change tables.
        if (runtime.settings.validateOnly() && missing.isEmpty()) {
          ChangeTableInstaller.addValidationProblems(changeTables.tasks(), problems);
        }
      }
    }
  }
}
