package io.afterimage.spring;

import io.afterimage.AuditConfig;
import io.afterimage.AuditConfigException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.io.Resource;
import org.springframework.core.io.ResourceLoader;

/** Finds the configuration: under {@code afterimage} in the environment, or in an audit.yml. */
final class ConfigLoader {
  private static final String USUAL_FILE = "classpath:audit.yml";

  private ConfigLoader() {}

  static AuditConfig load(ConfigurableEnvironment environment, ResourceLoader resources) {
    Map<String, String> properties = AuditProperties.of(environment);
    String named = StarterProperties.of(environment).config();
    Resource file = resources.getResource(named == null ? USUAL_FILE : named);
    if (!file.exists()) {
      if (named != null) {
        throw new AuditConfigException(
            "afterimage.config names " + file + ", which does not exist.");
      } else if (properties.isEmpty()) {
        throw new AuditConfigException(
            "Nothing would be audited. List tables under afterimage.tables, name an audit.yml in"
                + " afterimage.config, or set afterimage.enabled=false.");
      }
      return AuditConfig.fromProperties(properties);
    } else if (!properties.isEmpty()) {
      throw new AuditConfigException(
          "Auditing is configured both in %s and by the property %s. Keep it in one place."
              .formatted(file, properties.keySet().iterator().next()));
    }
    try (InputStream yaml = file.getInputStream()) {
      return AuditConfig.fromYaml(yaml, file.getDescription());
    } catch (IOException e) {
      throw new AuditConfigException("Cannot read " + file + ": " + e, e);
    }
  }
}
