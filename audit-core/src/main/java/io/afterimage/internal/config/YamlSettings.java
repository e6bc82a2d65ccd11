package io.afterimage.internal.config;

import io.afterimage.AuditConfigException;
import io.afterimage.Capture;
import io.afterimage.internal.Problems;
import io.afterimage.internal.Settings;
import io.afterimage.internal.TablePattern;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;

/** The keys of the YAML format, and the setting that each one stands for. */
public final class YamlSettings {
  private final SettingsDraft draft = new SettingsDraft();

  private YamlSettings() {}

  /** Reads a configuration. {@code source} is its name in error messages. */
  public static Settings read(InputStream yaml, String source) throws IOException {
    YamlText file = YamlText.read(yaml, source);
    try {
      YamlNode root = YamlTree.parse(file.text(), source);
      return read(new YamlField("", root.location(), root, false));
    } catch (AuditConfigException error) {
      throw file.explain(error);
    }
  }

  /** Reads the same keys from flat properties. */
  public static Settings read(Map<String, String> properties) {
    return read(PropertyTree.parse(properties));
  }

  private static Settings read(YamlField root) {
    YamlSettings reader = new YamlSettings();
    reader.root(root);
    return reader.draft.toSettings(root.location());
  }

  private void root(YamlField root) {
    root.readFields(
        Map.of(
            "accepted-routes",
            this::acceptedRoutes,
            "capture",
            f -> draft.capture(f.choice(Capture.class)),
            "catalog-check-interval",
            f -> draft.catalogCheckInterval(f.duration(), f.location()),
            "check-tables",
            this::checkTables,
            "context",
            this::context,
            "retention",
            f -> draft.retention(RetentionParser.read(f)),
            "subscriptions",
            this::subscriptions,
            "tables",
            this::tables,
            "trail",
            this::trail,
            "trial",
            f -> draft.trial(f.booleanValue())));
  }

  private void checkTables(YamlField when) {
    draft.deferTableCheck(when.oneOf(List.of("at-wrap", "deferred")).equals("deferred"));
  }

  private void trail(YamlField trail) {
    trail.readFields(
        Map.of(
            "ddl",
            this::ddl,
            "keep",
            f -> draft.keepsTrail(f.oneOf(List.of("all", "undelivered")).equals("all")),
            "name",
            f -> draft.trailName(f.text(), f.location()),
            "schema",
            f -> draft.trailSchema(f.text(), f.location())));
  }

  private void ddl(YamlField mode) {
    draft.validateOnly(mode.oneOf(List.of("create", "validate")).equals("validate"));
  }

  private void context(YamlField context) {
    context.readFields(
        Map.of(
            "publish", this::publish,
            "require-tags", this::requireTags,
            "require-user", f -> draft.requireUser(f.booleanValue())));
  }

  private void requireTags(YamlField tags) {
    // Beside require-user: true, this is an easy mistake, and would require a tag called "true".
    if (tags.isBoolean()) {
      throw tags.error("takes the keys of tags, such as [ticket].");
    }
    // An empty value is allowed, because Spring turns an empty list into one.
    List<YamlField> keys = tags.isNull() ? List.of() : tags.items();
    draft.requireTags(keys.stream().map(YamlField::text).toList(), tags.location());
  }

  private void publish(YamlField publish) {
    publish.readFields(
        Map.of(
            "name", f -> draft.publishNameAs(f.text(), f.location()),
            "tags", f -> draft.publishTagsAs(f.text(), f.location()),
            "user", f -> draft.publishUserAs(f.text(), f.location())));
  }

  private void tables(YamlField tables) {
    YamlNode value = tables.value();
    if (value.isAbsent()
        || tables.items().isEmpty()
        || (value instanceof YamlNode.Mapping mapping && mapping.fields().isEmpty())) {
      throw tables.error("is empty, so nothing would be audited.");
    }
    Problems.checkEach(YamlTable.entries(tables), entry -> YamlTable.read(entry, draft.tables()));
  }

  private void acceptedRoutes(YamlField all) {
    for (YamlField entry : all.isNull() ? List.<YamlField>of() : all.dottedMembers()) {
      if (entry.isBoolean()) {
        throw entry.error(
            "takes routes as afterimage check prints them, such as [the view cheap].");
      }
      TablePattern table = TablePattern.parse(entry.key(), entry.location());
      entry.items().forEach(route -> draft.acceptRoute(table, route.text()));
    }
  }

  private void subscriptions(YamlField all) {
    if (all.isBoolean()) {
      throw all.error("takes names. To stop one, write name: false under it.");
    }
    for (YamlField item : all.isNull() ? List.<YamlField>of() : all.items()) {
      if (item.value() instanceof YamlNode.Mapping mapping) {
        mapping
            .fields()
            .forEach(entry -> draft.subscription(YamlSubscription.read(entry), entry.location()));
      } else {
        draft.subscription(
            new SubscriptionDraft(item.text(), item.location()).toRule(), item.location());
      }
    }
  }
}
