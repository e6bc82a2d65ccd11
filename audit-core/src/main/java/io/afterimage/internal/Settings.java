package io.afterimage.internal;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.AuditSink;
import io.afterimage.Capture;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The values of an {@link AuditConfig}, in a separate type so that they are not public API. */
public record Settings(
    List<TableRule> tables,
    List<TablePattern> leftOut,
    List<AcceptedRoute> acceptedRoutes,
    Capture capture,
    String trailName,
    @Nullable String trailSchema,
    boolean validateOnly,
    boolean deferTableCheck,
    boolean trial,
    Duration catalogCheckInterval,
    boolean requireUser,
    List<String> requiredTags,
    @Nullable String publishUserAs,
    @Nullable String publishNameAs,
    @Nullable String publishTagsAs,
    List<SubscriptionRule> subscriptions,
    boolean keepsTrail,
    @Nullable Retention retention,
    List<AuditSink> sinks,
    List<Supplier<@Nullable AuditContext>> contextSuppliers,
    boolean supplierBeatsClosedScopes) {

  private static volatile @Nullable Function<AuditConfig, Settings> accessor;

  public Settings {
    tables = List.copyOf(tables);
    leftOut = List.copyOf(leftOut);
    acceptedRoutes = List.copyOf(acceptedRoutes);
    requiredTags = List.copyOf(requiredTags);
    sinks = List.copyOf(sinks);
    contextSuppliers = List.copyOf(contextSuppliers);
    subscriptions = List.copyOf(subscriptions);
  }

  /** Merges the contexts of all suppliers. Earlier suppliers take precedence. */
  public @Nullable AuditContext suppliedContext() {
    AuditContext merged = null;
    for (Supplier<@Nullable AuditContext> supplier : contextSuppliers) {
      AuditContext context = supplier.get();
      if (context != null) {
        merged = merged == null ? context : merged.orElse(context);
      }
    }
    return merged;
  }

  public Capture captureOf(TableRule rule) {
    Capture own = rule.capture();
    return own == null ? capture : own;
  }

  /** The table's own retention, or else the default one. Null if neither is configured. */
  public @Nullable Retention retentionOf(TableRule rule) {
    return rule.retention() == null ? retention : rule.retention();
  }

  /** The tables' rules in the order in which they apply: exact names before patterns. */
  public List<TableRule> tablesBySpecificity() {
    return tables.stream()
        .sorted(
            Comparator.comparing((TableRule rule) -> rule.table().wildcard())
                .thenComparing(rule -> rule.schema() == null || rule.schema().wildcard()))
        .toList();
  }

  public boolean hasChangeTables() {
    return tables.stream().anyMatch(rule -> rule.changeTable() != null);
  }

  public static Settings of(AuditConfig config) {
    requireNonNull(config, "config");
    return requireNonNull(accessor).apply(config);
  }

  /**
   * Lets {@link #of} read a private field of {@link AuditConfig}, whose static initializer calls
   * this.
   */
  public static void registerAccessor(Function<AuditConfig, Settings> settingsOfConfig) {
    accessor = settingsOfConfig;
  }

  /** Whether any part of the context is published under a configured name. */
  public boolean publishesContext() {
    return publishUserAs() != null || publishNameAs() != null || publishTagsAs() != null;
  }
}
