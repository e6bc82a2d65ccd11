package io.afterimage.jdbc;

import io.afterimage.AuditConfig;
import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.internal.driver.ConfigSource;
import io.afterimage.jdbc.internal.driver.SharedDatabase;
import io.afterimage.jdbc.internal.pipeline.SharedState;
import java.sql.SQLException;
import java.util.ServiceLoader;
import javax.sql.DataSource;

/** A configuration file, with the application's {@link ConfigCustomizer}s applied. */
record FileConfiguration(ConfigSource source) implements SharedDatabase.Configuration {
  /** Pools and frameworks expect a SQLException from a failure to connect. */
  static SQLException invalid(AuditConfigException cause) {
    return new SQLException(cause.getMessage(), "08001", cause);
  }

  @Override
  public AuditConfig read() {
    return source.read();
  }

  @Override
  public SharedState attach(DataSource dataSource, AuditConfig config) throws SQLException {
    AuditConfig.Builder builder = config.toBuilder();
    ServiceLoader.load(ConfigCustomizer.class, source.loader())
        .forEach(customizer -> customizer.customize(builder));
    return AuditDataSource.attachedState(dataSource, builder.build());
  }
}
