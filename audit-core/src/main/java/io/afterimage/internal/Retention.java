package io.afterimage.internal;

import java.time.Period;
import org.jspecify.annotations.Nullable;

/** How long a table's entries are kept. A null period means forever. */
public record Retention(@Nullable Period period) {
  public static final Retention FOREVER = new Retention(null);
}
