package io.afterimage.jdbc.internal.setup;

import io.afterimage.internal.Problems;
import io.afterimage.internal.Settings;
import io.afterimage.jdbc.internal.catalog.Catalog;
import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.metadata.CapturePreconditions;
import io.afterimage.jdbc.internal.spi.common.Refusal;
import java.sql.SQLFeatureNotSupportedException;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks the configuration against the tables, and reports all problems in one exception. */
final class StartupCheck {
  private static final Logger LOG = LoggerFactory.getLogger(StartupCheck.class);

  private StartupCheck() {}

  /**
   * Fails if the configuration does not fit the tables, or ordinary writes cannot be recorded.
   *
   * @param addLaterProblems called before a failure, to add what a later step would fail on
   */
  static void run(
      Catalog catalog, Settings settings, BiConsumer<Catalog, Problems> addLaterProblems)
      throws SQLFeatureNotSupportedException {
    checkConfiguration(catalog, settings, addLaterProblems);
    List<Refusal> refusals = CapturePreconditions.forStartUp(catalog);
    if (settings.trial()) {
      refusals.forEach(
          refusal -> LOG.warn("Only trial mode lets this pass. {}", refusal.getMessage()));
    } else if (!refusals.isEmpty()) {
      Problems problems = new Problems();
      refusals.forEach(refusal -> problems.add(describe(refusal)));
      addLaterProblems.accept(catalog, problems);
      throw new SQLFeatureNotSupportedException(problems.message(), "0A000");
    }
  }

  /** Fails if the configuration does not fit the tables. The message also lists any refusals. */
  static void checkConfiguration(
      Catalog catalog, Settings settings, BiConsumer<Catalog, Problems> addLaterProblems) {
    Problems problems = catalog.configurationProblems();
    if (problems.isEmpty()) {
      return;
    }
    if (!settings.trial()) {
      CapturePreconditions.forStartUp(catalog).stream()
          .filter(refusal -> !problems.contains(refusal.reason()))
          .forEach(refusal -> problems.add(describe(refusal)));
    }
    addLaterProblems.accept(catalog, problems);
    problems.throwIfAny();
  }

  private static String describe(Refusal refusal) {
    Relation table = Objects.requireNonNull(refusal.table());
    return refusal.getMessage()
        + " To leave it unaudited, write "
        + table
        + ": false under tables.";
  }
}
