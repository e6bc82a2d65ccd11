package io.afterimage.internal.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.afterimage.AuditConfigException;
import io.afterimage.Capture;
import io.afterimage.Operation;
import io.afterimage.internal.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The keys of the YAML format, and the setting that each one stands for. */
public final class YamlSettings {
  private static final int MAX_BYTES = 1024 * 1024;
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cntrl}&&[^\\t\\r\\n]]");
  private static final List<String> OPERATIONS =
      TableDraft.WRITES.stream().map(write -> write.name().toLowerCase(Locale.ROOT)).toList();

  private final SettingsDraft draft = new SettingsDraft();

  private YamlSettings() {}

  /** Reads a configuration. Messages call it by the name in {@code source}. */
  public static Settings read(InputStream yaml, String source) throws IOException {
    String text = text(yaml, source);
    Matcher control = CONTROL.matcher(text);
    if (control.find()) {
      throw Mistake.at(
          source + ", line " + lineAt(text, control.start()),
          "there is a control character, U+%04X. Remove it, and save the file as UTF-8."
              .formatted((int) text.charAt(control.start())));
    }
    try {
      YamlNode root = YamlTree.parse(text, source);
      return read(new YamlField("", root.location(), root, false));
    } catch (AuditConfigException mistake) {
      // It looks like a space, and YAML takes it for a letter.
      int noBreak = text.indexOf('\u00a0');
      throw noBreak < 0
          ? mistake
          : new AuditConfigException(
              mistake.getMessage() + " Line " + lineAt(text, noBreak) + " has a no-break space.",
              mistake);
    }
  }

  private static long lineAt(String text, int index) {
    return text.substring(0, index + 1).lines().count();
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

  private static String text(InputStream yaml, String source) throws IOException {
    byte[] bytes = yaml.readNBytes(MAX_BYTES + 1);
    if (bytes.length > MAX_BYTES) {
      throw Mistake.at(source, "a configuration can be at most 1 MB.");
    }
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException e) {
      throw new AuditConfigException(source + ": the text is not UTF-8. Save it as UTF-8.", e);
    }
  }

  private void root(YamlField root) {
    root.readFields(
        Map.of(
            "capture",
            f -> draft.capture(f.choice(Capture.class)),
            "catalog-check-interval",
            f -> draft.catalogCheckInterval(f.duration(), f.location()),
            "check-tables",
            this::checkTables,
            "context",
            this::context,
            "subscriptions",
            this::subscriptions,
            "tables",
            this::tables,
            "trail",
            this::trail,
            "trial",
            f -> draft.trial(f.flag())));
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
        Map.of("publish", this::publish, "require-user", f -> draft.requireUser(f.flag())));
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
      throw tables.mistake("is empty, so nothing would be audited.");
    }
    for (YamlField item : tables.items()) {
      if (item.value() instanceof YamlNode.Mapping mapping) {
        mapping.fields().forEach(entry -> YamlTable.read(entry).forEach(draft::table));
      } else {
        draft.table(new TableDraft(item.text(), item.location()).toRule());
      }
    }
  }

  private void subscriptions(YamlField all) {
    if (all.isFlag()) {
      throw all.mistake("takes names. To stop one, write name: false under it.");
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

  static List<Operation> operations(YamlField list) {
    return list.items().stream().map(YamlSettings::operation).toList();
  }

  static Operation operation(YamlField item) {
    if (item.text().contains(",")) {
      throw item.mistake("has several values in one. Write a list: [insert, update].");
    }
    return Operation.valueOf(item.oneOf(OPERATIONS).toUpperCase(Locale.ROOT));
  }
}
