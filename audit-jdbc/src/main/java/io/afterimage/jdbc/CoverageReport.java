package io.afterimage.jdbc;

import java.util.List;
import java.util.Locale;

/**
 * The ways in which the audited tables can be written, and what happens to a write that takes each.
 *
 * @param routes grouped by table
 * @param notes a sentence for each audited table that stops start-up, or whose name an unaudited
 *     table in another schema shares
 * @param staleAcceptances a sentence for each item of {@code accepted-routes} that matches no
 *     refused or invisible route
 */
public record CoverageReport(
    List<Route> routes, List<String> notes, List<String> staleAcceptances) {

  /** Keeps copies of the lists. */
  public CoverageReport {
    routes = List.copyOf(routes);
    notes = List.copyOf(notes);
    staleAcceptances = List.copyOf(staleAcceptances);
  }

  /** What makes the write. */
  public enum Kind {
    /** A statement that names the table, or one of its partitions or child tables. */
    STATEMENT,
    /** A foreign key's action. */
    CASCADE,
    /** A statement that names a view or a foreign table. */
    VIEW,
    /** A trigger, a rule or a routine. */
    STORED_CODE,
    /** A route that every table has, such as other clients. */
    OTHER
  }

  /** What happens to a write. */
  public enum Handling {
    /** Every changed row gets an entry. */
    RECORDED,
    /** It fails with nothing changed; in trial mode it leaves a gap event. */
    REFUSED,
    /** It leaves no trace: the wrapper cannot see it, or is configured to ignore it. */
    INVISIBLE
  }

  /**
   * One way in which a write can reach one table.
   *
   * @param table the schema and the name, joined by a dot
   * @param kind what makes the write
   * @param via a description, such as "the view public.northern"
   * @param handling what happens to a write that takes this route
   * @param gap true if such writes are not recorded because of something in this schema, such as a
   *     view; false if they are recorded, if the capture mode or the configuration is the reason,
   *     or if the route is accepted
   * @param accepted true if such writes are not recorded, and {@code accepted-routes} lists the
   *     route
   */
  public record Route(
      String table, Kind kind, String via, Handling handling, boolean gap, boolean accepted) {

    /**
     * Returns the route as {@code accepted-routes} takes it: {@link #via} without its remark in
     * parentheses and without the table's own schema, which may differ between environments.
     */
    public String shortName() {
      String schema = table.substring(0, table.indexOf('.') + 1);
      return via.replaceFirst("(?s) \\(.*\\)$", "").replace(" " + schema, " ");
    }
  }

  /**
   * Returns the report as text, with a heading for each table and a line for each route or remark.
   */
  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    String table = "";
    for (Route route : routes) {
      if (!route.table.equals(table)) {
        table = route.table;
        text.append(printable(table)).append('\n');
      }
      String handling = route.handling.name().toLowerCase(Locale.ROOT);
      text.append("  %-10s %s".formatted(handling, printable(route.via)));
      text.append(route.accepted ? " [accepted]\n" : "\n");
    }
    notes.forEach(note -> text.append(printable(note)).append('\n'));
    staleAcceptances.forEach(stale -> text.append(printable(stale)).append('\n'));
    return text.toString();
  }

  private static String printable(String name) {
    return name.replaceAll("[\\p{Cc}\\p{Cf}]", "?");
  }
}
