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
  // Other variables with this prefix are the command line's, or a container platform's.
  private static final Pattern VARIABLE =
      Pattern.compile(
          "AFTERIMAGE_(CAPTURE|CATALOGCHECKINTERVAL|CHECKTABLES|CONTEXT|RETENTION|SUBSCRIPTIONS|TABLES|TRAIL|TRIAL)(_.*)?");

  private AuditProperties() {}

  /** A value or a list comes whole from the source with the highest precedence. */
  static Map<String, String> of(ConfigurableEnvironment environment) {
    Map<String, String> properties = new LinkedHashMap<>();
    Placeholders placeholders = new Placeholders(environment);
    Set<String> settled = new HashSet<>();
    for (PropertySource<?> source : environment.getPropertySources()) {
      Map<String, Object> own = entriesOf(source);
      own.forEach(
          (name, value) -> {
            if (!settled.contains(valueOrList(name))
                && !StarterProperties.KEYS.matcher(plain(name)).matches()) {
              properties.put(name, placeholders.inProperty(text(value)));
            }
          });
      own.keySet().forEach(name -> settled.add(valueOrList(name)));
    }
    return properties;
  }

  private static Map<String, Object> entriesOf(PropertySource<?> source) {
    Map<String, Object> entries = new LinkedHashMap<>();
    if (source instanceof EnumerablePropertySource<?> listed) {
      for (String written : listed.getPropertyNames()) {
        String name =
            source instanceof SystemEnvironmentPropertySource ? ofVariable(written) : written;
        if (name.startsWith("afterimage.")) {
          entries.put(name, Objects.requireNonNullElse(source.getProperty(written), ""));
        }
      }
    }
    EmptyMappings.of(source).forEach(name -> entries.putIfAbsent(name, ""));
    return entries;
  }

  /** Spring's rule: underscores part the keys, which have no hyphens, and a number is an index. */
  private static String ofVariable(String variable) {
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

  private static String valueOrList(String name) {
    return plain(name).replaceFirst("\\[\\d+].*", "");
  }

  private static String plain(String name) {
    return name.replace("-", "").toLowerCase(Locale.ROOT);
  }

  private static String text(Object value) {
    if (value instanceof Collection<?> items) {
      return items.stream().map(String::valueOf).collect(Collectors.joining(","));
    }
    return value.toString();
  }
}
