package io.afterimage.internal;

import java.util.Collection;

/** Suggests what a misspelt name was meant to be. */
public final class NearestName {
  private static final int MAX_EDITS = 3;

  private NearestName() {}

  /**
   * Returns {@code Did you mean "x"?} with a leading space, or an empty text if no valid name is
   * close. A close name differs by one typing mistake, or by one in every three characters.
   */
  public static String hint(String given, Collection<String> valid) {
    String folded = NamePattern.fold(given);
    String hint = "";
    int least = MAX_EDITS + 1;
    for (String candidate : valid) {
      String other = NamePattern.fold(candidate);
      if (Math.abs(folded.length() - other.length()) < least) {
        int length = Math.max(folded.length(), other.length());
        int distance = editDistance(folded, other);
        if (distance < Math.min(least, length) && distance <= Math.max(1, length / 3)) {
          least = distance;
          hint = " Did you mean \"" + candidate + "\"?";
        }
      }
    }
    return hint;
  }

  /** Counts insertions, deletions, replacements and swaps of neighbours. */
  private static int editDistance(String a, String b) {
    int[][] rows = new int[3][b.length() + 1];
    for (int j = 0; j <= b.length(); j++) {
      rows[0][j] = j;
    }
    for (int i = 1; i <= a.length(); i++) {
      int[] row = rows[i % 3];
      int[] above = rows[(i - 1) % 3];
      row[0] = i;
      for (int j = 1; j <= b.length(); j++) {
        int replaced = above[j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        row[j] = Math.min(replaced, Math.min(above[j], row[j - 1]) + 1);
        if (i > 1
            && j > 1
            && a.charAt(i - 1) == b.charAt(j - 2)
            && a.charAt(i - 2) == b.charAt(j - 1)) {
          row[j] = Math.min(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
      }
    }
    return rows[a.length() % 3][b.length()];
  }
}
