package io.afterimage.internal.config;

import io.afterimage.AuditContext;
import io.afterimage.AuditSink;
import io.afterimage.Capture;
import io.afterimage.internal.AcceptedRoute;
import io.afterimage.internal.Json;
import io.afterimage.internal.NamePattern;
import io.afterimage.internal.Retention;
import io.afterimage.internal.Settings;
import io.afterimage.internal.SubscriptionRule;
import io.afterimage.internal.TablePattern;
import io.afterimage.internal.TableRule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Holds the defaults, and collects and checks settings for YAML and the builder alike. */
public final class SettingsDraft {
  // Short enough that names derived from it stay within PostgreSQL's 63 bytes.
  private static final Pattern TRAIL_NAME = Pattern.compile("\\w{1,40}");

  // The dot keeps a published name apart from PostgreSQL's own settings, such as role.
  private static final Pattern PUBLISHED_NAME =
      Pattern.compile("[A-Za-z_]\\w*+(?:\\.[A-Za-z_]\\w*+)++");

  private static final Duration LONGEST_INTERVAL = Duration.ofDays(365);

  private final TableList tables = new TableList();
  private final List<AcceptedRoute> acceptedRoutes = new ArrayList<>();
  private final Map<String, SubscriptionRule> subscriptions = new LinkedHashMap<>();
  private final List<AuditSink> sinks = new ArrayList<>();
  private Capture capture = Capture.PROXY;
  private String trailName = "audit_log";
  private @Nullable String trailSchema;
  private boolean validateOnly;
  private boolean keepsTrail = true;
  private @Nullable Retention retention;
  private boolean deferTableCheck;
  private boolean trial;
  private Duration catalogCheckInterval = Duration.ofSeconds(1);
  private boolean requireUser;
  private List<String> requiredTags = List.of();
  private @Nullable String publishUserAs;
  private @Nullable String publishNameAs;
  private @Nullable String publishTagsAs;
  private final List<Supplier<@Nullable AuditContext>> contextSuppliers = new ArrayList<>();
  private boolean supplierBeatsClosedScopes;

  public SettingsDraft() {}

  public SettingsDraft(Settings settings) {
    settings.tables().forEach(tables::add);
    settings.leftOut().forEach(tables::overrule);
    acceptedRoutes.addAll(settings.acceptedRoutes());
    sinks.addAll(settings.sinks());
    settings.subscriptions().forEach(rule -> subscriptions.put(rule.name(), rule));
    keepsTrail = settings.keepsTrail();
    retention = settings.retention();
    capture = settings.capture();
    trailName = settings.trailName();
    trailSchema = settings.trailSchema();
    validateOnly = settings.validateOnly();
    deferTableCheck = settings.deferTableCheck();
    trial = settings.trial();
    catalogCheckInterval = settings.catalogCheckInterval();
    requireUser = settings.requireUser();
    requiredTags = settings.requiredTags();
    publishUserAs = settings.publishUserAs();
    publishNameAs = settings.publishNameAs();
    publishTagsAs = settings.publishTagsAs();
    contextSuppliers.addAll(settings.contextSuppliers());
    supplierBeatsClosedScopes = settings.supplierBeatsClosedScopes();
  }

  public TableList tables() {
    return tables;
  }

  public void acceptRoute(TablePattern table, String via) {
    if (via.isBlank()) {
      throw ConfigErrors.at(
          table.table().location(), "an accepted route of \"" + table + "\" is blank.");
    }
    acceptedRoutes.add(new AcceptedRoute(table, via.strip()));
  }

  public void subscription(SubscriptionRule rule, String location) {
    if (subscriptions.putIfAbsent(rule.name(), rule) != null) {
      throw ConfigErrors.at(location, "subscription \"" + rule.name() + "\" is already listed.");
    }
  }

  public void keepsTrail(boolean value) {
    keepsTrail = value;
  }

  public void retention(Retention value) {
    retention = value;
  }

  public void trailName(String name, String location) {
    if (!TRAIL_NAME.matcher(name).matches()) {
      throw ConfigErrors.at(
          location,
          "the trail's name "
              + Json.quote(name)
              + " must be 1 to 40 ASCII letters, digits and underscores. Its schema is set apart.");
    }
    trailName = name;
  }

  public void trailSchema(String name, String location) {
    trailSchema =
        ConfigErrors.requireExact(NamePattern.parse(name, location), "the trail's schema").text();
  }

  public void capture(Capture value) {
    capture = value;
  }

  public void validateOnly(boolean value) {
    validateOnly = value;
  }

  public void deferTableCheck(boolean value) {
    deferTableCheck = value;
  }

  public void trial(boolean value) {
    trial = value;
  }

  public void catalogCheckInterval(Duration interval, String location) {
    if (interval.isNegative() || interval.compareTo(LONGEST_INTERVAL) > 0) {
      throw ConfigErrors.at(location, "the catalog check interval must be from 0 to 365 days.");
    }
    catalogCheckInterval = interval;
  }

  public void requireUser(boolean value) {
    requireUser = value;
  }

  public void requireTags(List<String> keys, String location) {
    for (String key : keys) {
      try {
        AuditContext.tagged(key, "");
      } catch (IllegalArgumentException e) {
        throw ConfigErrors.at(
            location, "the required tag " + Json.quote(key) + " is invalid. " + e.getMessage());
      }
    }
    requiredTags = keys.stream().distinct().toList();
  }

  public void publishUserAs(String name, String location) {
    publishUserAs = publishedName(name, publishNameAs, publishTagsAs, location);
  }

  public void publishNameAs(String name, String location) {
    publishNameAs = publishedName(name, publishUserAs, publishTagsAs, location);
  }

  public void publishTagsAs(String name, String location) {
    publishTagsAs = publishedName(name, publishUserAs, publishNameAs, location);
  }

  public void sink(AuditSink sink) {
    sinks.add(sink);
  }

  public void contextSupplier(Supplier<@Nullable AuditContext> supplier) {
    contextSuppliers.add(supplier);
  }

  public void supplierBeatsClosedScopes(boolean beats) {
    supplierBeatsClosedScopes = beats;
  }

  public Settings toSettings(String location) {
    tables.requireAny(location);
    if (!keepsTrail && subscriptions.values().stream().allMatch(SubscriptionRule::stopped)) {
      throw ConfigErrors.at(
          location,
          "the trail keeps only undelivered entries, and there is no subscription to deliver them to.");
    }
    Settings settings =
        new Settings(
            tables.rules(),
            tables.leftOut(),
            acceptedRoutes,
            capture,
            trailName,
            trailSchema,
            validateOnly,
            deferTableCheck,
            trial,
            catalogCheckInterval,
            requireUser,
            requiredTags,
            publishUserAs,
            publishNameAs,
            publishTagsAs,
            List.copyOf(subscriptions.values()),
            keepsTrail,
            retention,
            sinks,
            contextSuppliers,
            supplierBeatsClosedScopes);
    for (TableRule rule : settings.tables()) {
      if (!sinks.isEmpty() && settings.captureOf(rule) == Capture.TRIGGER) {
        throw ConfigErrors.at(
            rule.table().location(),
            ("table \"%s\" has capture: trigger, and a trigger cannot call a Java sink. Read its changes"
                    + " from the queue, through a subscription, or use capture: proxy.")
                .formatted(rule.table().text()));
      }
    }
    return settings;
  }

  private static String publishedName(
      String name, @Nullable String taken, @Nullable String alsoTaken, String location) {
    String subject = "the published name " + Json.quote(name);
    if (!PUBLISHED_NAME.matcher(name).matches()) {
      throw ConfigErrors.at(
          location, subject + " must be identifiers joined by dots, such as var.logged_user.");
    }
    if (name.equalsIgnoreCase(taken) || name.equalsIgnoreCase(alsoTaken)) {
      throw ConfigErrors.at(location, subject + " is used twice. Each value needs its own.");
    }
    return name;
  }
}
