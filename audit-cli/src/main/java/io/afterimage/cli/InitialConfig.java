package io.afterimage.cli;

import static java.util.stream.Collectors.groupingBy;

import io.afterimage.AuditConfig;
import io.afterimage.internal.ShortList;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.CoverageReport.Kind;
import io.afterimage.jdbc.CoverageReport.Route;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import javax.sql.DataSource;

/** Generates the audit.yml that {@code init} writes, from the tables and their coverage report. */
final class InitialConfig {
  private static final int MAX_REASONS = 3;

  private final StringBuilder yaml =
      new StringBuilder(
          "# Remove the tables that need no audit. A masked column's value is never stored.\ntables:\n");
  private final List<String> remarks = new ArrayList<>();
  private final boolean qualified;
  private boolean auditsAny;

  InitialConfig(DataSource database, List<SchemaScanner.Table> tables, boolean qualified)
      throws SQLException {
    this.qualified = qualified;
    if (tables.isEmpty()) {
      throw new IllegalArgumentException(
          "The schema has no tables. Check the URL, or name a schema with --schema.");
    }
    Map<String, List<Route>> routes = routesByTable(database, tables);
    for (SchemaScanner.Table table : tables) {
      add(table, routes.getOrDefault(table.schema() + "." + table.name(), List.of()));
    }
    if (!auditsAny) {
      throw new IllegalArgumentException("No table can be audited. " + String.join(" ", remarks));
    }
  }

  private static Map<String, List<Route>> routesByTable(
      DataSource database, List<SchemaScanner.Table> tables) throws SQLException {
    List<SchemaScanner.Table> usable = tables.stream().filter(InitialConfig::isPrintable).toList();
    if (usable.isEmpty()) {
      return Map.of();
    }
    // The connection may have no schema of its own. Nothing is created in this one.
    AuditConfig.Builder all =
        AuditConfig.builder().trailSchema(YamlNames.literal(List.of(usable.get(0).schema())));
    usable.forEach(table -> all.table(YamlNames.literal(List.of(table.schema(), table.name()))));
    return AuditSetup.of(database, all.build()).coverage().routes().stream()
        .collect(groupingBy(Route::table));
  }

  private void add(SchemaScanner.Table table, List<Route> routes) {
    String name =
        YamlNames.name(qualified ? List.of(table.schema(), table.name()) : List.of(table.name()));
    Optional<String> obstacle = whyLeftOut(table, routes);
    if (obstacle.isPresent()) {
      remarks.add(table.name() + ": left out, since " + obstacle.get() + ".");
      line("# Left out, since " + obstacle.get() + ".");
      line((isPrintable(table) ? "" : "# ") + name + ": false");
      return;
    }
    auditsAny = true;
    line(name + ":");
    List<String> writers =
        routes.stream()
            .filter(route -> route.kind() == Kind.STORED_CODE)
            .map(Route::via)
            .distinct()
            .toList();
    if (!writers.isEmpty()) {
      String reason = "written by " + ShortList.of(writers, MAX_REASONS);
      line("  capture: trigger  # " + reason);
      remarks.add(table.name() + ": capture: trigger, since it is " + reason);
    }
    if (!table.secrets().isEmpty()) {
      line("  mask: " + YamlNames.list(table.secrets()) + "  # these look like secrets");
      remarks.add(
          table.name()
              + ": masked, as they look like secrets: "
              + String.join(", ", table.secrets()));
    }
  }

  private static Optional<String> whyLeftOut(SchemaScanner.Table table, List<Route> routes) {
    if (!isPrintable(table)) {
      return Optional.of("a name holds a control character");
    }
    for (Route route : routes) {
      if (route.kind() == Kind.STATEMENT && route.gap()) {
        // Such a route reads "INSERT (its engine is MyISAM, ...)".
        return Optional.of(route.via().replaceFirst("(?s)^[^(]*\\((.*)\\)$", "$1"));
      }
    }
    return table.secrets().stream()
        .filter(table.primaryKey()::contains)
        .findFirst()
        .map(
            column ->
                "its key "
                    + column
                    + " looks like a secret. To audit it, name other columns under key, and mask this one");
  }

  private static boolean isPrintable(SchemaScanner.Table table) {
    return Stream.concat(Stream.of(table.schema(), table.name()), table.secrets().stream())
        .allMatch(name -> Printable.of(name).equals(name));
  }

  private void line(String text) {
    yaml.append("  ").append(Printable.of(text)).append('\n');
  }

  String yaml() {
    return yaml.toString();
  }

  List<String> remarks() {
    return remarks;
  }
}
