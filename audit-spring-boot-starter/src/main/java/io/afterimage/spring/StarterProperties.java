package io.afterimage.spring;

import io.afterimage.AuditConfigException;
import java.time.Duration;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.core.env.ConfigurableEnvironment;

/** The keys under {@code afterimage} that audit.yml does not have. */
record StarterProperties(
    @Nullable String config,
    @Nullable String systemUser,
    @DefaultValue Set<String> excludeDataSources,
    @DefaultValue("true") boolean runWorkers,
    @DefaultValue Seal seal) {
  /** Matches these keys in lower case and without hyphens, which covers every relaxed spelling. */
  static final Pattern KEYS =
      Pattern.compile(
          "afterimage\\.(enabled|config|systemuser|nametransactions|excludedatasources(\\[\\d+])?|runworkers|seal\\.(every|key))");

  record Seal(@Nullable Duration every, @Nullable String key) {
    @Override
    public String toString() {
      return "Seal[every=" + every + "]";
    }
  }

  // Spring's own resolver would keep an unresolved ${KEY} as text, and use that as the secret.
  static StarterProperties of(ConfigurableEnvironment environment) {
    PlaceholderResolver placeholders = new PlaceholderResolver(environment);
    Binder binder =
        new Binder(
            ConfigurationPropertySources.get(environment),
            value -> value instanceof String text ? placeholders.inProperty(text) : value);
    try {
      return binder.bindOrCreate("afterimage", StarterProperties.class);
    } catch (BindException e) {
      // Spring Boot's report of this exception quotes the value.
      throw e.getCause() instanceof AuditConfigException notSet ? notSet : e;
    }
  }
}
