package io.afterimage.jdbc.internal.driver;

import io.afterimage.jdbc.internal.dialect.Dialects;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.ServiceLoader;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.sql.XADataSource;

/** A {@code jdbc:afterimage:} URL. It may hold a password, so no message may show it. */
public final class DriverUrl {
  public static final String PREFIX = "jdbc:afterimage:";

  // H2 separates its settings with semicolons, and the others as a web address does.
  private static final Pattern CONFIG =
      Pattern.compile("([?&;])" + Pattern.quote(ConfigSource.PROPERTY) + "=([^&;]*)(&?)");
  private static final Pattern SUBPROTOCOL = Pattern.compile("jdbc:([a-z][a-z0-9-]*):");

  private final String target;
  private final String subprotocol;
  private final Optional<String> config;

  private DriverUrl(String target, String subprotocol, Optional<String> config) {
    this.target = target;
    this.subprotocol = subprotocol;
    this.config = config;
  }

  public static DriverUrl parse(String url) throws SQLException {
    String target = url.startsWith(PREFIX) ? "jdbc:" + url.substring(PREFIX.length()) : "";
    Matcher subprotocol = SUBPROTOCOL.matcher(target);
    if (!subprotocol.lookingAt() || target.startsWith(PREFIX)) {
      throw new SQLException(
          "The URL must be the database's own with \"afterimage:\" after \"jdbc:\", as in"
              + " jdbc:afterimage:postgresql://host/database.",
          "08001");
    }
    if (Dialects.namesPrivateDatabase(target)) {
      throw new SQLException(
          "Give the in-memory database a name, because Afterimage connects to it too.", "08001");
    }
    Matcher config = CONFIG.matcher(target);
    if (!config.find()) {
      return new DriverUrl(target, subprotocol.group(1), Optional.empty());
    }
    String separator = config.group(3).isEmpty() ? "" : config.group(1);
    return new DriverUrl(
        target.substring(0, config.start()) + separator + target.substring(config.end()),
        subprotocol.group(1),
        Optional.of(config.group(2)));
  }

  /** The URL for the database's own driver, which would reject an unknown parameter. */
  public String target() {
    return target;
  }

  /** The value of the URL's {@code afterimage.config} parameter. */
  public Optional<String> config() {
    return config;
  }

  /** Equal for connections that have the same user and settings, whatever their passwords. */
  public List<?> identityWith(Properties properties) {
    Map<String, String> settings = new HashMap<>();
    for (String name : properties.stringPropertyNames()) {
      if (!name.equalsIgnoreCase("password")) {
        settings.put(name, properties.getProperty(name));
      }
    }
    return List.of(Jdbc.withoutPassword(target), settings);
  }

  /** The database's own driver. */
  public Driver driver() throws SQLException {
    for (Driver registered : DriverManager.drivers().toList()) {
      if (registered.acceptsURL(target)) {
        return registered;
      }
    }
    // DriverManager looks for drivers only once, perhaps before this class loader existed.
    for (Driver service : ServiceLoader.load(Driver.class, DriverUrl.class.getClassLoader())) {
      if (service.acceptsURL(target)) {
        return service;
      }
    }
    throw noDriver();
  }

  /** A new XADataSource of the database's own driver. */
  public XADataSource xaDataSource() throws SQLException {
    try {
      Class<?> type =
          Class.forName(Dialects.xaDataSourceClass(subprotocol).orElseThrow(this::noDriver));
      XADataSource source = (XADataSource) type.getConstructor().newInstance();
      type.getMethod("setUrl", String.class).invoke(source, target);
      return source;
    } catch (ReflectiveOperationException e) {
      // The cause may quote the URL.
      throw noDriver();
    }
  }

  private SQLException noDriver() {
    return new SQLException(
        "No JDBC driver accepts this jdbc:%s: URL. Check the URL, and put the database's driver on the class path beside Afterimage."
            .formatted(subprotocol),
        "08001");
  }
}
