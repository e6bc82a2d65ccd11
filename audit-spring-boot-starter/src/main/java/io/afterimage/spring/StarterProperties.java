package io.afterimage.spring;

import java.time.Duration;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.core.env.Environment;

/** The keys under {@code afterimage} that audit.yml does not have. */
record StarterProperties(
    @Nullable String config,
    @Nullable String systemUser,
    @DefaultValue Set<String> excludeDataSources,
    @DefaultValue("true") boolean runWorkers,
    @DefaultValue Seal seal) {
  /** Without hyphens, as every spelling of a key is compared. */
  static final Pattern KEYS =
      Pattern.compile(
          "afterimage\\.(enabled|config|systemuser|excludedatasources(\\[\\d+])?|runworkers|seal\\.(every|key))");

  record Seal(@Nullable Duration every, @Nullable String key) {
    @Override
    public String toString() {
      return "Seal[every=" + every + "]";
    }
  }

  static StarterProperties of(Environment environment) {
    return Binder.get(environment).bindOrCreate("afterimage", StarterProperties.class);
  }
}
