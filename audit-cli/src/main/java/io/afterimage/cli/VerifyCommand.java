package io.afterimage.cli;

import io.afterimage.AuditConfig;
import io.afterimage.jdbc.integrity.Finding;
import io.afterimage.jdbc.integrity.Verification;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "verify",
    description =
        "Finds changes that were made behind the trail, and entries that are not as they were sealed.")
final class VerifyCommand extends DatabaseCommand {
  @Mixin private final VerifyOptions options = new VerifyOptions();
  @Mixin private final Listing.Options output = new Listing.Options();

  @Override
  int run(DataSource database, AuditConfig config) throws SQLException, IOException {
    Verification result = options.verify(options.open(shell(), database, config));
    boolean forPeople = output.format == Listing.Format.TABLE;
    if (!forPeople || !result.findings().isEmpty() || !result.acknowledged().isEmpty()) {
      try (Listing listing =
          output.open(
              shell(), "status", "id", "kind", "table", "key", "columns", "entry", "description")) {
        result.findings().forEach(finding -> add(listing, "finding", finding, ""));
        result
            .acknowledged()
            .forEach(
                each ->
                    add(
                        listing,
                        "acknowledged",
                        each.finding(),
                        " %s, at %s: %s".formatted(each.user(), each.time(), each.reason())));
        for (String note : forPeople ? List.<String>of() : result.unchecked()) {
          listing.add("unchecked", null, null, null, null, null, null, note);
        }
      }
    }
    String summary = summary(result);
    if (forPeople) {
      shell().out.println(summary + (result.unchecked().isEmpty() ? "" : "\nNot checked:"));
      result.unchecked().forEach(note -> shell().out.println("  " + Printable.of(note)));
    } else {
      shell().tell(summary);
    }
    return result.isClean() ? Afterimage.OK : Afterimage.FINDINGS;
  }

  static String summary(Verification result) {
    return "%s in %s entries and %s rows; %s entries and events match their seals."
            .formatted(
                result.isClean() ? "No findings" : "Findings: " + result.findingCount(),
                result.entries(),
                result.rows(),
                result.sealed())
        + (result.unreadTables().isEmpty()
            ? ""
            : " Tables whose rows could not be read: " + result.unreadTables().size() + ".")
        + (result.findingCount() > result.findings().size()
            ? " The first " + result.findings().size() + " are listed."
            : "");
  }

  private static void add(Listing listing, String status, Finding finding, String more) {
    listing.add(
        status,
        finding.id(),
        finding.kind(),
        finding.table(),
        finding.key(),
        finding.columns().isEmpty() ? null : finding.columns(),
        finding.entryId(),
        finding.description() + more);
  }
}
