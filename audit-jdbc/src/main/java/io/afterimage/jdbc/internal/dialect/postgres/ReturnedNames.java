package io.afterimage.jdbc.internal.dialect.postgres;

import io.afterimage.jdbc.internal.catalog.Layout;
import io.afterimage.jdbc.internal.scan.Name;
import io.afterimage.jdbc.internal.scan.Span;
import io.afterimage.jdbc.internal.scan.Write;
import io.afterimage.jdbc.internal.spi.Planner;
import io.afterimage.jdbc.internal.spi.Refusal;
import java.util.ArrayList;
import java.util.List;

/** The names that PostgreSQL gives to the columns of a RETURNING list. */
final class ReturnedNames {
  private static final String UNNAMED = "?column?";
  private static final String[] OPERATORS = {
    "AND", "OR", "NOT", "IS", "LIKE", "ILIKE", "FROM", "ZONE", "COLLATE", "ESCAPE", "TO", "BETWEEN"
  };

  private ReturnedNames() {}

  /** The caller's list, without the options that may precede it. */
  static Span list(Write write) {
    Span returning = write.head().returning();
    return returning.is(0, "WITH") ? returning.skip(returning.next(1)) : returning;
  }

  /** Whether {@code *} stands for the written table's columns alone. */
  static boolean hasOneTable(Write write) {
    return write instanceof Write.Insert
        || (write instanceof Write.Update update && update.from().isEmpty())
        || (write instanceof Write.Delete delete && delete.using().isEmpty());
  }

  static List<String> of(Planner.Target target, Layout layout) throws Refusal {
    List<String> names = new ArrayList<>();
    for (Span item : list(target.write()).items()) {
      if (!item.is(item.size() - 1, '*')) {
        names.add(name(item));
      } else if (meansTarget(item, target.write())) {
        layout.columns().forEach(column -> names.add(column.name()));
      } else {
        throw new Refusal(
            target.subject(),
            "inside WITH, it returns * of more than the written table",
            "List the columns");
      }
    }
    return names;
  }

  private static boolean meansTarget(Span star, Write write) {
    Name table = star.slice(0, star.size() - 2).asName();
    if (table == null || hasOneTable(write)) {
      return hasOneTable(write) && (table != null || star.size() == 1);
    }
    Span target = write.head().target();
    return target.isName(target.size() - 1, table.last().key());
  }

  private static String name(Span item) {
    int last = item.size() - 1;
    boolean followsValue =
        item.is(last - 1, ')')
            || item.is(last - 1, ']')
            || item.isString(last - 1)
            || item.isNumber(last - 1)
            || item.isMarker(last - 1)
            || (item.isName(last - 1) && !item.isAny(last - 1, OPERATORS));
    if (item.isName(last)
        && followsValue
        && (item.is(last - 1, "AS")
            || !item.isAny(last, "END", "PRECISION", "VARYING", "ISNULL", "NOTNULL"))) {
      return PgText.fold(item.identifier(last));
    }
    // Casts and subscripts keep the name of what they apply to.
    Span value = item.slice(0, item.find(at -> item.is(at, ':') || item.is(at, '['))).unwrapped();
    if (value.is(0, "CAST") && value.is(1, '(')) {
      value = value.inside(1).slice(0, value.inside(1).find("AS")).unwrapped();
    }
    Name name = Name.at(value, 0);
    if (name == null) {
      return UNNAMED;
    }
    Span rest = value.after(name.span());
    return rest.isEmpty() || rest.isParenthesized() || value.is(0, "CASE")
        ? PgText.fold(name.last())
        : UNNAMED;
  }
}
