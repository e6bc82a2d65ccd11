package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.spi.TrailUpgrade;
import io.afterimage.jdbc.internal.spi.UpgradeStep;
import io.afterimage.jdbc.internal.store.Jdbc;
import io.afterimage.jdbc.internal.store.TrailNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** The upgrade on MariaDB. Every step changes metadata alone. */
final class MariaUpgrade implements TrailUpgrade {
  private final TrailNames names;
  private final DefaultDatabase database;

  MariaUpgrade(TrailNames names, DefaultDatabase database) {
    this.names = names;
    this.database = database;
  }

  @Override
  public List<UpgradeStep> steps(Connection connection, List<TableId> changeTables)
      throws SQLException {
    List<UpgradeStep> steps = new ArrayList<>();
    if (!defaultOf(connection, TrailNames.FORMAT_TABLE, "version").isEmpty()
        && defaultOf(connection, TrailNames.FORMAT_TABLE, TrailNames.SCHEMA_NAMES).isEmpty()) {
      steps.add(
          UpgradeStep.brief(
              "ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s"
                  .formatted(names.sql(TrailNames.FORMAT_TABLE), MariaTrailSchema.SCHEMA_NAMES)));
    }
    for (String suffix : List.of(TrailNames.ENTRIES, TrailNames.EVENT)) {
      if (defaultOf(connection, suffix, "id").stream().anyMatch(text -> text.contains("nextval"))) {
        steps.addAll(removeSequenceDefault(suffix));
      }
    }
    return steps;
  }

  /**
   * A dump cannot restore a default that names a sequence. Format 1's triggers and instances give
   * no id, so a trigger supplies it while they run. Without that trigger they must fail, not write
   * 0.
   */
  private List<UpgradeStep> removeSequenceDefault(String suffix) {
    String trigger = names.name(suffix + "_upgrade");
    String creation =
        "CREATE TRIGGER IF NOT EXISTS %s BEFORE INSERT ON %s FOR EACH ROW IF NEW.id = 0 THEN SET NEW.id = NEXT VALUE FOR %s; END IF"
            .formatted(
                MariaText.quote(trigger),
                MariaText.quote(names.name(suffix)),
                MariaText.quote(names.name(TrailNames.ID_SEQUENCE)));
    String choice =
        "SET @afterimage_upgrade = (SELECT IF(COUNT(*), 'SET DEFAULT 0', 'DROP DEFAULT') FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = %s AND EVENT_OBJECT_TABLE = %s AND TRIGGER_NAME = %s)"
            .formatted(
                MariaText.literal(names.schema()),
                MariaText.literal(names.name(suffix)),
                MariaText.literal(trigger));
    String alteration =
        "EXECUTE IMMEDIATE CONCAT(%s, @afterimage_upgrade)"
            .formatted(MariaText.literal("ALTER TABLE " + names.sql(suffix) + " ALTER id "));
    return List.of(
        new UpgradeStep(
            UpgradeStep.Kind.OPTIONAL,
            database.within(names.schema(), List.of(MariaText.asOneStatement(creation)))),
        UpgradeStep.brief(choice, alteration));
  }

  /** Empty if there is no such column. */
  private List<String> defaultOf(Connection connection, String suffix, String column)
      throws SQLException {
    return Jdbc.strings(
        connection,
        "SELECT IFNULL(COLUMN_DEFAULT, '') FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND COLUMN_NAME = ?",
        names.schema(),
        names.name(suffix),
        column);
  }

  @Override
  public boolean isDenied(SQLException e) {
    return Errors.isDenied(e) || e.getErrorCode() == BinaryLog.TRIGGER_NEEDS_SUPER;
  }

  @Override
  public List<String> limitingWaits() {
    return List.of("SET lock_wait_timeout = 1");
  }

  @Override
  public List<String> resettingLimits() {
    return List.of("SET lock_wait_timeout = DEFAULT");
  }
}
