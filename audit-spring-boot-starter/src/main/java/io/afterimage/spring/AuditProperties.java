package io.afterimage.spring;

import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Collects the keys of audit.yml from the environment. Spring's binder is no help, because it drops
 * characters such as {@code *} and {@code ?} from the names of tables.
 */
final class AuditProperties {
  // Other AFTERIMAGE_ variables belong to the command line, or are set by a container platform.
  private static final Pattern VARIABLE =
      Pattern.compile(
          "AFTERIMAGE_(ACCEPTEDROUTES|CAPTURE|CATALOGCHECKINTERVAL|CHECKTABLES|CONTEXT|RETENTION|SUBSCRIPTIONS|TABLES|TRAIL|TRIAL)(_.*)?");

  private AuditProperties() {}

  /** Takes each value, and each list as a whole, from the source with the highest precedence. */
  static Map<String, String> of(ConfigurableEnvironment environment) {
    Map<String, String> properties = new LinkedHashMap<>();
    PlaceholderResolver placeholders = new PlaceholderResolver(environment);
    Set<String> taken = new HashSet<>();
    for (PropertySource<?> source : environment.getPropertySources()) {
      Map<String, Object> own = entriesOf(source);
      own.forEach(
          (name, value) -> {
            if (!taken.contains(withoutIndex(name))
                && !StarterProperties.KEYS.matcher(normalized(name)).matches()) {
              properties.put(name, placeholders.inProperty(text(value)));
            }
          });
      own.keySet().forEach(name -> taken.add(withoutIndex(name)));
    }
    return properties;
  }

  private static Map<String, Object> entriesOf(PropertySource<?> source) {
    Map<String, Object> entries = new LinkedHashMap<>();
    if (source instanceof EnumerablePropertySource<?> listed) {
      for (String written : listed.getPropertyNames()) {
        String name =
            source instanceof SystemEnvironmentPropertySource ? propertyNameOf(written) : written;
        if (name.startsWith("afterimage.")) {
          entries.put(name, Objects.requireNonNullElse(source.getProperty(written), ""));
        }
      }
    }
    EmptyYamlMappings.of(source).forEach(name -> entries.putIfAbsent(name, ""));
    return entries;
  }

  /** Follows Spring's rule, so AFTERIMAGE_TABLES_0 becomes {@code afterimage.tables[0]}. */
  private static String propertyNameOf(String variable) {
    if (!VARIABLE.matcher(joinHyphenated(variable)).matches()) {
      return variable;
    }
    return joinHyphenated(variable)
        .toLowerCase(Locale.ROOT)
        .replaceAll("_(\\d+)(?=_|$)", "[$1]")
        .replaceFirst("_$", "")
        .replace('_', '.');
  }

  private static String joinHyphenated(String variable) {
    return variable
        .replaceFirst("^AFTERIMAGE_CHECK_TABLES", "AFTERIMAGE_CHECKTABLES")
        .replaceFirst("^AFTERIMAGE_CATALOG_CHECK_INTERVAL", "AFTERIMAGE_CATALOGCHECKINTERVAL");
  }

  private static String withoutIndex(String name) {
    return normalized(name).replaceFirst("\\[\\d+].*", "");
  }

  private static String normalized(String name) {
    return name.replace("-", "").toLowerCase(Locale.ROOT);
  }

  private static String text(Object value) {
    if (value instanceof Collection<?> items) {
      return items.stream().map(String::valueOf).collect(Collectors.joining(","));
    }
    return value.toString();
  }
}
