package io.afterimage.quarkus;

import io.afterimage.jdbc.AuditDriver;
import io.afterimage.jdbc.history.AuditHistory;
import io.quarkus.runtime.Startup;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.sql.SQLException;
import javax.sql.DataSource;

public class Auditing {
  @Produces
  @Singleton
  @Startup
  AuditHistory history(DataSource pool) throws SQLException {
    return AuditHistory.of(AuditDriver.dataSource(pool));
  }
}
