package io.afterimage.jdbc.internal.driver;

import io.afterimage.AuditConfig;
import io.afterimage.AuditConfigException;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/** A configuration file on the class path or in the file system. */
public final class ConfigSource {
  public static final String PROPERTY = "afterimage.config";

  private static final String CLASS_PATH = "classpath:";
  private static final String FILE = "file:";

  private final String location;
  private final Supplier<AuditConfig> reader;
  private final ClassLoader loader;

  private ConfigSource(String location, Supplier<AuditConfig> reader, ClassLoader loader) {
    this.location = location;
    this.reader = reader;
    this.loader = loader;
  }

  /** Finds the file that the connection names, or else the system property's, or else audit.yml. */
  public static ConfigSource find(Optional<String> named) {
    String name = named.orElseGet(() -> System.getProperty(PROPERTY, CLASS_PATH + "audit.yml"));
    ClassLoader own = ConfigSource.class.getClassLoader();
    ClassLoader context =
        Objects.requireNonNullElse(Thread.currentThread().getContextClassLoader(), own);
    if (!name.startsWith(CLASS_PATH)) {
      Path file = Path.of(name.startsWith(FILE) ? name.substring(FILE.length()) : name);
      return new ConfigSource(
          file.toAbsolutePath().normalize().toString(), () -> AuditConfig.fromYaml(file), context);
    }
    String resource = name.substring(CLASS_PATH.length()).replaceFirst("^/", "");
    // A pool's background thread may have a context class loader that cannot see the application.
    for (ClassLoader loader : List.of(context, own)) {
      URL url = loader.getResource(resource);
      if (url != null) {
        return new ConfigSource(url.toString(), () -> read(loader, resource), loader);
      }
    }
    throw new AuditConfigException(
        "There is no %s on the class path. Add it, or name another file in the connection property or system property %s."
            .formatted(resource, PROPERTY));
  }

  private static AuditConfig read(ClassLoader loader, String resource) {
    try (InputStream yaml = loader.getResourceAsStream(resource)) {
      return AuditConfig.fromYaml(Objects.requireNonNull(yaml), resource);
    } catch (IOException e) {
      throw new AuditConfigException("Cannot read " + resource + ": " + e, e);
    }
  }

  /** Tells this file from others, also from those of the same name in other applications. */
  public String location() {
    return location;
  }

  public AuditConfig read() {
    return reader.get();
  }

  /** The class loader of the application that the file belongs to. */
  public ClassLoader loader() {
    return loader;
  }
}
