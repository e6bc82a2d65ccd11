package io.afterimage.jdbc.internal.catalog;

import io.afterimage.jdbc.internal.scan.Effects;
import io.afterimage.jdbc.internal.scan.Syntax;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Code stored in the database. It is scanned when first needed, since most of it never is. */
public final class Code {
  private final Supplier<Effects> scan;
  private final boolean isSql;
  private final boolean guessed;
  private final Predicate<Effects> opaque;
  private volatile @Nullable Effects effects;

  private Code(Supplier<Effects> scan, boolean isSql, boolean guessed) {
    this(scan, isSql, guessed, Effects::buildsSql);
  }

  private Code(Supplier<Effects> scan, boolean isSql, boolean guessed, Predicate<Effects> opaque) {
    this.opaque = opaque;
    this.guessed = guessed;
    this.scan = scan;
    this.isSql = isSql;
  }

  /** Code in SQL or in the engine's procedural extension of it. */
  public static Code sql(String source, Syntax syntax) {
    return new Code(() -> Effects.ofSource(source, syntax), true, false);
  }

  /** Code that a dialect reads in its own way. */
  public static Code scanned(Supplier<Effects> scan, boolean isSql) {
    return new Code(scan, isSql, false);
  }

  /** Code in another language, of which only the string constants can be read. */
  public static Code strings(Supplier<List<String>> strings, Syntax syntax) {
    return new Code(() -> Effects.ofStrings(strings.get(), syntax), false, false);
  }

  /** Stands in for code that the user may not read, and names every table that it might write. */
  public static Code guessed(String source, Syntax syntax) {
    return new Code(() -> Effects.ofGuess(source, syntax), true, true);
  }

  /** If so, a new table outdates it. */
  public boolean isGuessed() {
    return guessed;
  }

  /** The same code, for a dialect that knows better than its effects whether it is opaque. */
  public Code withOpacity(Predicate<Effects> isOpaque) {
    return new Code(scan, isSql, guessed, isOpaque);
  }

  /** Whether it may write tables that its effects do not name. */
  public boolean isOpaque() {
    return opaque.test(effects());
  }

  public Effects effects() {
    Effects known = effects;
    if (known == null) {
      known = scan.get();
      effects = known;
    }
    return known;
  }

  /** Whether, as a trigger, it could set a column: by its name, or by replacing the whole row. */
  public boolean maySet(String columnKey) {
    return !isSql || effects().words().contains(columnKey) || effects().assignsWholeRow();
  }
}
