package io.afterimage.internal.config;

import io.afterimage.Capture;
import io.afterimage.internal.NearestName;
import io.afterimage.internal.TableRule;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** The items under {@code tables} in YAML, and the keys of one table. */
final class YamlTable {
  private static final Map<String, BiConsumer<TableDraft, YamlField>> OPTIONS =
      Map.ofEntries(
          Map.entry("capture", (table, f) -> table.capture(f.choice(Capture.class))),
          Map.entry("change-table", YamlTable::changeTable),
          Map.entry("exclude", (table, f) -> table.exclude(f.names(), f.location())),
          Map.entry("include", (table, f) -> table.include(f.names(), f.location())),
          Map.entry("key", (table, f) -> table.key(f.names(), f.location())),
          Map.entry("mask", (table, f) -> table.mask(f.names())),
          Map.entry(
              "operations",
              (table, f) -> table.operations(f.choices(TableDraft.WRITES), f.location())),
          Map.entry("priority", (table, f) -> table.priority(f.integer())),
          Map.entry("retention", (table, f) -> table.retention(RetentionParser.read(f))),
          Map.entry("schema", (table, f) -> table.schema(f.name())),
          Map.entry("skip-unchanged", (table, f) -> table.skipUnchanged(f.booleanValue())),
          Map.entry("version-column", YamlTable::versionColumn));

  private static final List<String> FLAGS = List.of("change-table", "skip-unchanged");

  private YamlTable() {}

  /** Returns a field for each table. A bare name becomes {@code name: true}. */
  static List<YamlField> entries(YamlField tables) {
    List<YamlField> entries = new ArrayList<>();
    for (YamlField item : tables.items()) {
      if (item.value() instanceof YamlNode.Mapping mapping) {
        mapping.fields().forEach(entry -> entries.addAll(withSchemasJoined(entry)));
      } else {
        for (YamlField name : item.property() ? item.items() : List.of(item)) {
          entries.add(name.with(name.text(), new YamlNode.Scalar("true", name.location())));
        }
      }
    }
    if (tables.property()) {
      // One source's false overrules another source's options, so it is read last. The other items
      // keep their order, because the first of two patterns decides a table's options.
      entries.sort(Comparator.comparing(entry -> entry.isBoolean() && !entry.booleanValue()));
    }
    return entries;
  }

  static void read(YamlField entry, TableList tables) {
    if (!entry.isBoolean()) {
      tables.add(readTable(entry));
      return;
    }
    TableRule rule = new TableDraft(entry.key(), entry.location()).toRule();
    if (entry.booleanValue() && entry.property()) {
      tables.addIfAbsent(rule);
    } else if (entry.booleanValue()) {
      tables.add(rule);
    } else if (entry.property()) {
      tables.overrule(rule.name());
    } else {
      tables.leaveOut(rule.name());
    }
  }

  /** Properties split {@code sales.order} at its dot, so the key {@code sales} can hold several. */
  private static List<YamlField> withSchemasJoined(YamlField entry) {
    if (!entry.property() || !(entry.value() instanceof YamlNode.Mapping mapping)) {
      return List.of(entry);
    }
    List<YamlField> tables = new ArrayList<>();
    List<YamlField> options = new ArrayList<>();
    for (YamlField field : mapping.fields()) {
      if (isOption(field)) {
        options.add(field);
      } else {
        tables.add(entry.with(entry.key() + "." + field.key(), field.value()));
      }
    }
    if (mapping.alsoWithoutValue() || !options.isEmpty()) {
      tables.add(entry.with(entry.key(), new YamlNode.Mapping(options, entry.location(), false)));
    }
    return tables;
  }

  /** Whether the property is an option, perhaps misspelt, and not a table of a schema. */
  private static boolean isOption(YamlField field) {
    if (OPTIONS.containsKey(field.canonicalKey(OPTIONS.keySet()))) {
      return true;
    } else if (field.isBoolean()) {
      return !NearestName.hint(field.key(), FLAGS).isEmpty();
    }
    return !field.value().isAbsent() && !(field.value() instanceof YamlNode.Mapping);
  }

  private static TableRule readTable(YamlField entry) {
    TableDraft table = new TableDraft(entry.key(), entry.location());
    if (!entry.isNull() && entry.value() instanceof YamlNode.Scalar scalar) {
      throw entry.error(
          "takes \"key: value\" pairs, or false to leave it out.%s Check indentation and colons."
              .formatted(NearestName.hint(scalar.text(), List.of("true", "false"))));
    }
    Map<String, Consumer<YamlField>> readers =
        OPTIONS.entrySet().stream()
            .collect(
                Collectors.toMap(
                    Map.Entry::getKey, option -> field -> option.getValue().accept(table, field)));
    entry.readFields(readers);
    return table.toRule();
  }

  private static void versionColumn(TableDraft table, YamlField name) {
    if (name.isBoolean() && name.booleanValue()) {
      throw name.error("takes the name of a column, or none.");
    }
    table.versionColumn(
        name.isBoolean() || name.text().equalsIgnoreCase("none") ? null : name.name());
  }

  private static void changeTable(TableDraft table, YamlField options) {
    if (!options.isBoolean()) {
      table.changeTable(ChangeTableDraft.read(options));
    } else {
      table.changeTable(options.booleanValue() ? new ChangeTableDraft() : null);
    }
  }
}
