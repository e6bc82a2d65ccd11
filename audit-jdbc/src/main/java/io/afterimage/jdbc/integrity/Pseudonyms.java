package io.afterimage.jdbc.integrity;

import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.history.KeyText;
import java.util.UUID;

/**
 * Generates random pseudonyms for erased names and keys. Within one erasure, equal originals get
 * the same pseudonym.
 */
final class Pseudonyms {
  private static final String KEY_START = "[{\"erased\":\"";

  // Never stored, so that no one can test a guess against a pseudonym.
  private final String secret = UUID.randomUUID().toString();

  static boolean isKey(String key) {
    return KeyText.isErased(key);
  }

  String key(TableId table, String key) {
    return isKey(key)
        ? key
        : KEY_START + Hashes.hex(secret, table.toString(), key).substring(0, 16) + "\"}]";
  }

  String findingId(String id) {
    return Hashes.hex(secret, id).substring(0, id.length());
  }

  String name(String name) {
    return "erased-" + Hashes.hex(secret, name).substring(0, 8);
  }
}
