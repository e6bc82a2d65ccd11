package io.afterimage.internal.config;

import io.afterimage.internal.NamePattern;
import io.afterimage.internal.TablePattern;
import io.afterimage.internal.TableRule;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Collects the items under {@code tables}: those to audit, and those to leave out. */
public final class TableList {
  private final Map<Key, TableRule> rules = new LinkedHashMap<>();
  private final Map<Key, TablePattern> leftOut = new LinkedHashMap<>();

  public void add(TableRule rule) {
    Key key = Key.of(rule.name());
    requireOneOf(rule.name(), leftOut.get(key));
    TableRule earlier = rules.putIfAbsent(key, rule);
    if (earlier != null) {
      throw ConfigErrors.at(
          rule.table().location(),
          "table \"%s\" is already listed (%s). Give all its options in one place."
              .formatted(rule.table().text(), earlier.table().location()));
    }
  }

  void addIfAbsent(TableRule rule) {
    rules.putIfAbsent(Key.of(rule.name()), rule);
  }

  public void leaveOut(TablePattern name) {
    TableRule listed = rules.get(Key.of(name));
    requireOneOf(name, listed == null ? null : listed.name());
    overrule(name);
  }

  /** Leaves a table out even if it is listed under the same name. */
  void overrule(TablePattern name) {
    leftOut.putIfAbsent(Key.of(name), name);
  }

  List<TableRule> rules() {
    return List.copyOf(rules.values());
  }

  List<TablePattern> leftOut() {
    return List.copyOf(leftOut.values());
  }

  void requireAny(String location) {
    if (rules.isEmpty()) {
      throw ConfigErrors.at(
          location,
          "no tables are listed, so nothing would be audited."
              + (leftOut.isEmpty() ? "" : " To audit all that are not left out, add \"*\"."));
    }
  }

  private static void requireOneOf(TablePattern name, @Nullable TablePattern opposite) {
    if (opposite != null) {
      throw ConfigErrors.at(
          name.table().location(),
          "table \"%s\" is both listed and left out (see %s). Keep one."
              .formatted(name, opposite.table().location()));
    }
  }

  /** Compares with case, because a database can hold tables whose names differ only in case. */
  private record Name(String text, boolean wildcard) {
    static Name of(NamePattern pattern) {
      return new Name(pattern.text(), pattern.wildcard());
    }
  }

  private record Key(@Nullable Name schema, Name table) {
    static Key of(TablePattern name) {
      NamePattern schema = name.schema();
      return new Key(schema == null ? null : Name.of(schema), Name.of(name.table()));
    }
  }
}
