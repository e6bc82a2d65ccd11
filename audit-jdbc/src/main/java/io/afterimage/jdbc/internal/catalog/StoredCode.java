package io.afterimage.jdbc.internal.catalog;

import io.afterimage.jdbc.internal.scan.Identifier;
import io.afterimage.jdbc.internal.scan.SqlEffects;
import io.afterimage.jdbc.internal.scan.Syntax;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The code of a routine, trigger, rule or view. It is scanned on first use, since most is never
 * needed.
 */
public final class StoredCode {
  private final Supplier<SqlEffects> scan;
  private final boolean isSql;
  private final boolean guessed;
  private final Predicate<SqlEffects> opaque;
  private final @Nullable String homeSchema;
  private volatile @Nullable SqlEffects effects;

  private StoredCode(Supplier<SqlEffects> scan, boolean isSql, boolean guessed) {
    this(scan, isSql, guessed, SqlEffects::buildsSql, null);
  }

  private StoredCode(
      Supplier<SqlEffects> scan,
      boolean isSql,
      boolean guessed,
      Predicate<SqlEffects> opaque,
      @Nullable String homeSchema) {
    this.homeSchema = homeSchema;
    this.opaque = opaque;
    this.guessed = guessed;
    this.scan = scan;
    this.isSql = isSql;
  }

  /** Code in SQL or in the engine's procedural extension of it. */
  public static StoredCode sql(String source, Syntax syntax) {
    return new StoredCode(() -> SqlEffects.ofSource(source, syntax), true, false);
  }

  /** Code that a dialect reads in its own way. */
  public static StoredCode scanned(Supplier<SqlEffects> scan, boolean isSql) {
    return new StoredCode(scan, isSql, false);
  }

  /** Code in another language, of which only the string constants can be read. */
  public static StoredCode strings(Supplier<List<String>> strings, Syntax syntax) {
    return new StoredCode(() -> SqlEffects.ofStrings(strings.get(), syntax), false, false);
  }

  /**
   * Stands in for code that the user may not read. {@code source} names every table that the code
   * might write.
   */
  public static StoredCode guessed(String source, Syntax syntax) {
    return new StoredCode(() -> SqlEffects.ofGuess(source, syntax), true, true);
  }

  /** Whether it was made by {@link #guessed}. A new table then makes it outdated. */
  public boolean isGuessed() {
    return guessed;
  }

  /** The same code, with the dialect's own test for {@link #isOpaque}. */
  public StoredCode withOpacity(Predicate<SqlEffects> isOpaque) {
    return new StoredCode(scan, isSql, guessed, isOpaque, homeSchema);
  }

  /** The same code, for an engine that looks for its unqualified names in this schema alone. */
  public StoredCode inSchema(String schema) {
    return new StoredCode(scan, isSql, guessed, opaque, schema);
  }

  /**
   * Whether it may use a schema's objects. It cannot if it belongs to another and never names it.
   */
  public boolean mayReach(String schema) {
    return homeSchema == null
        || homeSchema.equalsIgnoreCase(schema)
        || effects().words().contains(Identifier.key(schema));
  }

  /** Whether it may write tables that its {@link #effects} do not name, as dynamic SQL may. */
  public boolean isOpaque() {
    return opaque.test(effects());
  }

  public SqlEffects effects() {
    SqlEffects known = effects;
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
