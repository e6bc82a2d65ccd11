package io.afterimage.internal.config;

import io.afterimage.AuditConfigException;
import io.afterimage.internal.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Nests flat properties, such as {@code afterimage.tables.book.mask[0]}, as YAML would. */
final class PropertyTree {
  private static final String PREFIX = "afterimage";
  private static final String TABLES = "property afterimage.tables";
  private static final int MAX_DEPTH = 20;
  private static final Pattern PART =
      Pattern.compile("\\[(\\d{1,9})]|\\.?\\[([^]]+)]|\\.((?:\"[^\"]*+\"|[^.\\[\"])++)");

  private final String location;
  private final Map<String, PropertyTree> named = new LinkedHashMap<>();
  private final Map<Integer, PropertyTree> indexed = new TreeMap<>();
  private @Nullable String value;

  private PropertyTree(String path) {
    this.location = "property " + path;
  }

  static YamlField parse(Map<String, String> properties) {
    PropertyTree root = new PropertyTree(PREFIX);
    properties.forEach(
        (name, value) -> {
          if (name.startsWith(PREFIX + ".")) {
            root.add(name, value);
          }
        });
    return root.field(PREFIX);
  }

  private void add(String name, String text) {
    PropertyTree node = this;
    Matcher part = PART.matcher(name);
    for (int at = PREFIX.length(), depth = 0; at < name.length(); at = part.end(), depth++) {
      if (!part.region(at, name.length()).lookingAt() || depth == MAX_DEPTH) {
        throw ConfigErrors.at(location, "cannot read the name " + Json.quote(name) + ".");
      }
      PropertyTree fresh = new PropertyTree(name.substring(0, part.end()));
      node =
          part.group(1) != null
              ? node.indexed.computeIfAbsent(Integer.valueOf(part.group(1)), index -> fresh)
              : node.named.computeIfAbsent(part.group(part.group(2) != null ? 2 : 3), key -> fresh);
    }
    if (node.value != null) {
      throw ConfigErrors.at(node.location, "it is given twice, in two spellings.");
    }
    node.value = text.strip();
  }

  private YamlField field(String key) {
    return new YamlField(key, location, node(), true);
  }

  private YamlNode node() {
    if (named.isEmpty()) {
      return withoutKeys();
    } else if (!hasValueOrList()) {
      return mapping(value != null);
    } else if (location.equalsIgnoreCase(TABLES)) {
      // For example, tables=* beside tables.customer.mask=card_number.
      List<YamlNode> items = new ArrayList<>(List.of(mapping(false)));
      YamlNode rest = withoutKeys();
      items.addAll(rest instanceof YamlNode.Sequence list ? list.items() : List.of(rest));
      return new YamlNode.Sequence(items, location);
    }
    throw inTwoForms();
  }

  private boolean hasValueOrList() {
    return !indexed.isEmpty() || (value != null && !value.isEmpty());
  }

  private YamlNode withoutKeys() {
    if (indexed.isEmpty()) {
      return new YamlNode.Scalar(value == null ? "" : value, location);
    } else if (value != null && !value.isEmpty()) {
      throw inTwoForms();
    }
    return new YamlNode.Sequence(
        indexed.values().stream().map(PropertyTree::node).toList(), location);
  }

  private YamlNode mapping(boolean alsoWithoutValue) {
    boolean underTables = location.regionMatches(true, 0, TABLES, 0, TABLES.length());
    List<YamlField> fields = new ArrayList<>();
    named.forEach(
        (key, child) -> {
          YamlField own = new YamlField(key, child.location, child.withoutKeys(), true);
          if (underTables && own.isBoolean() && !child.named.isEmpty()) {
            // A profile can set tables.customer=false, although another gives the table options.
            fields.add(own.with(key, child.mapping(false)));
            fields.add(own);
          } else {
            fields.add(child.named.isEmpty() ? own : child.field(key));
          }
        });
    return new YamlNode.Mapping(fields, location, alsoWithoutValue);
  }

  private AuditConfigException inTwoForms() {
    return ConfigErrors.at(
        location, "it is given in two forms. Use a value, a list or keys, the same everywhere.");
  }
}
