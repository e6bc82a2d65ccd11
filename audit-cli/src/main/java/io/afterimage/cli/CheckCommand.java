package io.afterimage.cli;

import io.afterimage.AuditConfig;
import io.afterimage.jdbc.AuditSetup;
import io.afterimage.jdbc.CoverageReport;
import io.afterimage.jdbc.CoverageReport.Route;
import java.io.PrintWriter;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "check",
    description = "Prints the coverage report, and fails on gaps. It changes nothing.")
final class CheckCommand extends DatabaseCommand {
  @Option(
      names = "--strict",
      description =
          "Also fail on every invisible route, such as other clients under proxy capture, on stale accepted routes, and if this user can alter the trail.")
  private boolean strict;

  @Override
  int run(DataSource database, AuditConfig config) throws SQLException {
    AuditSetup setup = AuditSetup.of(database, config);
    List<String> gaps = new ArrayList<>(setup.faults());
    CoverageReport report = setup.coverage();
    List<Route> open = report.routes().stream().filter(this::fails).toList();
    for (Route route : open) {
      gaps.add(
          "%s: %s is %s."
              .formatted(
                  route.table(), route.via(), route.handling().name().toLowerCase(Locale.ROOT)));
    }
    if (strict) {
      gaps.addAll(report.staleAcceptances());
    }
    if (strict && setup.userMayAlterTrail()) {
      gaps.add("This database user can update or delete entries.");
    }
    PrintWriter out = terminal().out;
    out.println(report);
    out.println(gaps.isEmpty() ? "No gaps." : gaps.size() == 1 ? "1 gap:" : gaps.size() + " gaps:");
    gaps.forEach(gap -> out.println("  " + Printable.of(gap)));
    printHowToAccept(open, out);
    return gaps.isEmpty() ? Afterimage.OK : Afterimage.FINDINGS;
  }

  private boolean fails(Route route) {
    return route.gap()
        || (strict && route.handling() == CoverageReport.Handling.INVISIBLE && !route.accepted());
  }

  private static void printHowToAccept(List<Route> routes, PrintWriter out) {
    Map<String, Long> tableCounts =
        routes.stream().collect(Collectors.groupingBy(Route::shortName, Collectors.counting()));
    Map<String, Set<String>> byTable = new LinkedHashMap<>();
    for (Route route : routes) {
      // One view can lead to many tables, and is then accepted for all of them at once.
      boolean shared =
          route.kind() == CoverageReport.Kind.VIEW
              && tableCounts.getOrDefault(route.shortName(), 0L) > 1;
      String table = route.table().substring(route.table().indexOf('.') + 1);
      byTable
          .computeIfAbsent(
              shared ? "\"*\"" : YamlNames.name(List.of(table)), first -> new LinkedHashSet<>())
          .add(route.shortName());
    }
    if (!byTable.isEmpty()) {
      out.println();
      out.println(
          "To accept a route whose writes need no entries, copy its lines into the configuration:");
      out.println("accepted-routes:");
    }
    byTable.forEach(
        (table, names) -> {
          out.println("  " + Printable.of(table) + ":");
          names.forEach(name -> out.println("    - " + Printable.of(YamlNames.text(name))));
        });
  }
}
