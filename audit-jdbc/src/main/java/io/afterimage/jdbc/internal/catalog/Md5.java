package io.afterimage.jdbc.internal.catalog;

import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.HexFormat;

/** A hash that Java and the engines' SQL can both work out. It is no defence against a forger. */
public final class Md5 {
  /** So many fit in a positive BIGINT. */
  public static final int HEX_DIGITS = 15;

  private Md5() {}

  /** The number that the hash's first {@link #HEX_DIGITS} spell. */
  public static long asNumber(String text) {
    try {
      byte[] hash = MessageDigest.getInstance("MD5").digest(text.getBytes(StandardCharsets.UTF_8));
      return Long.parseLong(HexFormat.of().formatHex(hash), 0, HEX_DIGITS, 16);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("Every JDK has MD5.", e);
    }
  }
}
