package io.afterimage.spring;

import io.afterimage.AuditConfig;
import io.afterimage.AuditConfigException;
import io.afterimage.Destination;
import java.io.IOException;
import java.io.InputStream;
import java.util.LinkedHashMap;
import java.util.Map;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.io.Resource;
import org.springframework.core.io.ResourceLoader;

/** Finds the configuration: under {@code afterimage} in the environment, or in an audit.yml. */
final class ConfigLoader {
  private static final String USUAL_FILE = "classpath:audit.yml";

  private final ConfigurableEnvironment environment;
  private final ResourceLoader resources;
  // Properties are filled in as they are read.
  private volatile boolean filled;

  ConfigLoader(ConfigurableEnvironment environment, ResourceLoader resources) {
    this.environment = environment;
    this.resources = resources;
  }

  /**
   * Those of the configuration in use, which may be a bean, with each placeholder filled in once.
   */
  Map<String, Destination> destinations(AuditConfig config) {
    Map<String, Destination> destinations = new LinkedHashMap<>(config.destinations());
    if (!filled) {
      Placeholders placeholders = new Placeholders(environment);
      destinations.replaceAll((name, written) -> written.withValues(placeholders::inDestination));
    }
    return destinations;
  }

  AuditConfig load() {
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
      filled = true;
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
