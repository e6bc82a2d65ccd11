package io.afterimage.jdbc.internal.spi;

import java.util.List;

/**
 * One step from an older stored format towards the present one. Running it again changes nothing,
 * and writers of either format can go on before and after it.
 */
public record UpgradeStep(Kind kind, List<String> statements) {
  /** How a step is run. */
  public enum Kind {
    /** It is quick, but writers wait for it, so it gives up on a lock and is tried again. */
    BRIEF,
    /** It holds up no writer, and runs outside a transaction for as long as it takes. */
    ONLINE
  }

  public static UpgradeStep brief(List<String> statements) {
    return new UpgradeStep(Kind.BRIEF, statements);
  }

  public static UpgradeStep brief(String... statements) {
    return brief(List.of(statements));
  }

  public static UpgradeStep online(String statement) {
    return new UpgradeStep(Kind.ONLINE, List.of(statement));
  }
}
