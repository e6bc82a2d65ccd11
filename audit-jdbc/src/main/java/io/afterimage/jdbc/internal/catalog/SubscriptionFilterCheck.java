package io.afterimage.jdbc.internal.catalog;

import io.afterimage.internal.NamePattern;
import io.afterimage.internal.NearestName;
import io.afterimage.internal.Problems;
import io.afterimage.internal.SubscriptionRule;
import io.afterimage.internal.SubscriptionRule.Qualified;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/**
 * Finds where a subscription's filter names a table or column that is not audited, since the filter
 * would silently drop changes.
 */
final class SubscriptionFilterCheck {
  private SubscriptionFilterCheck() {}

  static void check(SubscriptionRule rule, Collection<AuditedTable> audited, Problems problems) {
    for (Qualified table : rule.tables()) {
      require(
          problems,
          table,
          "audited table",
          audited.stream()
              .map(each -> List.of(each.relation().schema(), each.relation().name()))
              .toList());
    }
    List<AuditedTable> subscribed =
        audited.stream()
            .filter(
                each ->
                    rule.tables().isEmpty()
                        || rule.tables().stream()
                            .anyMatch(
                                table ->
                                    table.matches(
                                        each.relation().schema(), each.relation().name())))
            .toList();
    List<List<String>> columns =
        subscribed.stream()
            .flatMap(
                each ->
                    Stream.concat(each.recorded().stream(), each.masked().stream())
                        .map(column -> List.of(each.relation().name(), column.name())))
            .toList();
    Stream.concat(rule.columns().stream(), rule.whenChanged().stream())
        .forEach(column -> require(problems, column, "recorded column", columns));
  }

  private static void require(
      Problems problems, Qualified wanted, String kind, List<List<String>> present) {
    NamePattern name = wanted.name();
    if (!name.optional()
        && present.stream().noneMatch(each -> wanted.matches(each.get(0), each.get(1)))) {
      problems.add(
          "%s: the subscription has no %s \"%s\".%s"
              .formatted(
                  name.location(),
                  kind,
                  name.text(),
                  NearestName.hint(
                      name.text(), present.stream().map(each -> each.get(1)).toList())));
    }
  }
}
