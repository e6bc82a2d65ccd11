package io.afterimage.micronaut;

import io.afterimage.jdbc.AuditDriver;
import io.afterimage.jdbc.history.AuditHistory;
import io.micronaut.context.annotation.Factory;
import io.micronaut.data.connection.jdbc.advice.DelegatingDataSource;
import jakarta.inject.Singleton;
import java.sql.SQLException;
import javax.sql.DataSource;

@Factory
class Auditing {
  @Singleton
  AuditHistory history(DataSource dataSource) throws SQLException {
    DataSource pool = DelegatingDataSource.unwrapDataSource(dataSource);
    return AuditHistory.of(AuditDriver.dataSource(pool));
  }
}
