package io.afterimage.jdbc.internal.apply;

import java.io.Serializable;
import java.util.List;

/**
 * How a change finds its row in a live table. {@link RowIdentification#identify} chooses it.
 *
 * @param key the columns that identify the row; empty for {@link Kind#VALUES}
 * @param hidden for {@link Kind#VALUES}, the columns that can make two rows differ although the
 *     change cannot tell them apart, such as masked ones
 */
public record RowIdentity(Kind kind, List<String> key, List<String> hidden)
    implements Serializable {

  /** What identifies a row. */
  public enum Kind {
    /** A key that only one row may have. */
    UNIQUE_KEY,
    /** A key that no constraint guarantees. It is used until two rows turn out to share it. */
    UNCHECKED_KEY,
    /** All the values of the change's images. Equal rows count as a multiset. */
    VALUES
  }

  public RowIdentity {
    key = List.copyOf(key);
    hidden = List.copyOf(hidden);
  }

  public static RowIdentity unique(List<String> key) {
    return new RowIdentity(Kind.UNIQUE_KEY, key, List.of());
  }

  public boolean isByValues() {
    return kind == Kind.VALUES;
  }

  public boolean isUnchecked() {
    return kind == Kind.UNCHECKED_KEY;
  }

  RowIdentity withKey(List<String> other) {
    return new RowIdentity(kind, other, hidden);
  }
}
