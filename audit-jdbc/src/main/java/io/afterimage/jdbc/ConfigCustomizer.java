package io.afterimage.jdbc;

import io.afterimage.AuditConfig;

/**
 * Adds what YAML cannot express, such as a context supplier or a sink, to the configuration that
 * {@link AuditDriver} or {@link AuditXADataSource} reads from a file.
 *
 * <p>List the implementing class in the file {@code
 * META-INF/services/io.afterimage.jdbc.ConfigCustomizer}.
 */
public interface ConfigCustomizer {
  /** Changes the builder, which holds the file's configuration. */
  void customize(AuditConfig.Builder config);
}
