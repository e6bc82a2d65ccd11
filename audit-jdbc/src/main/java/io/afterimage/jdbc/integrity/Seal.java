package io.afterimage.jdbc.integrity;

import io.afterimage.internal.Json;
import io.afterimage.internal.JsonFields;
import java.security.SecureRandom;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One block of the chain, as it is stored. A later block's word on an id replaces an earlier one's.
 *
 * @param note a JSON object: the {@code kind}, the fields of a {@link SealNote}, and what else the
 *     block seals or has {@code removed}
 * @param members for each entry, event or job run, its id and a salted hash of its content
 * @param salts outside the hash, so that one can be struck out and its member's content then never
 *     guessed
 */
record Seal(
    long number,
    Instant sealedAt,
    String note,
    String members,
    String salts,
    String previous,
    String hash,
    String proof) {
  // The kinds of blocks, apart from those that are named after an event of maintenance.
  static final String OF_NEW_ENTRIES = "SEAL";
  static final String OF_REWRITTEN = "REWRITE";
  static final String OF_NEW_JOBS = "JOBS";
  static final String OF_REWRITTEN_JOBS = "JOBS_REWRITE";

  private static final int SALT_BYTES = 12;
  private static final int SALT_LENGTH = 16;
  private static final int LEAF_BYTES = 24;
  private static final String STRUCK_OUT = "-".repeat(SALT_LENGTH);
  private static final SecureRandom RANDOM = new SecureRandom();

  /** What a block says of one entry or event. */
  record Member(long id, String leaf, String salt) {
    static Member of(SealedRow row) {
      byte[] bytes = new byte[SALT_BYTES];
      RANDOM.nextBytes(bytes);
      String salt = Base64.getEncoder().encodeToString(bytes);
      return new Member(row.id(), leaf(salt, row), salt);
    }

    boolean matches(SealedRow row) {
      return leaf.equals(leaf(salt, row));
    }

    private static String leaf(String salt, SealedRow row) {
      return Base64.getEncoder()
          .encodeToString(Arrays.copyOf(Hashes.of(salt + row.content()), LEAF_BYTES));
    }
  }

  /** A block's number and hash, which stand for it and all before it. */
  record Digest(long number, String hash) {
    static Digest parse(String text) {
      Matcher parts =
          Pattern.compile("(\\d{1,18}):([0-9a-f]{64})")
              .matcher(text.strip().toLowerCase(Locale.ROOT));
      if (!parts.matches()) {
        throw new IllegalArgumentException(
            "A digest is a number, a colon and 64 hex digits, as sealing gives it.");
      }
      return new Digest(Long.parseLong(parts.group(1)), parts.group(2));
    }

    @Override
    public String toString() {
      return number + ":" + hash;
    }
  }

  static Seal after(
      @Nullable Seal head,
      Instant now,
      Map<String, Object> note,
      List<Member> members,
      SealKey key) {
    Seal open =
        new Seal(
            head == null ? 1 : head.number + 1,
            now.truncatedTo(ChronoUnit.MICROS),
            Json.write(new TreeMap<>(note)),
            members.stream()
                .map(member -> member.id + ":" + member.leaf)
                .collect(Collectors.joining(",", "[", "]")),
            members.stream().map(Member::salt).collect(Collectors.joining("", "[", "]")),
            head == null ? "none" : head.hash,
            "",
            "");
    String hash = open.computedHash();
    return new Seal(
        open.number,
        open.sealedAt,
        open.note,
        open.members,
        open.salts,
        open.previous,
        hash,
        key.prove(hash));
  }

  private String computedHash() {
    return Hashes.hex(number, previous, sealedAt.toString(), note, members);
  }

  /** Whether it is as it was made. Without a key, anyone could have made it. */
  boolean isGenuine(@Nullable SealKey key) {
    return hash.equals(computedHash()) && (key == null || key.accepts(hash, proof));
  }

  Digest digest() {
    return new Digest(number, hash);
  }

  JsonFields notes() {
    return JsonFields.of(note);
  }

  SealNote state() {
    return SealNote.of(notes());
  }

  /** Whether its members are job runs, whose ids are not those of entries and events. */
  boolean isOfJobs() {
    return Set.of(OF_NEW_JOBS, OF_REWRITTEN_JOBS).contains(notes().text("kind"));
  }

  List<Long> removed() {
    return notes().texts("removed").stream().map(Long::valueOf).toList();
  }

  List<Member> memberList() {
    List<Member> list = new ArrayList<>();
    for (String member :
        members.length() <= 2
            ? new String[0]
            : members.substring(1, members.length() - 1).split(",", -1)) {
      int colon = member.indexOf(':');
      int at = 1 + list.size() * SALT_LENGTH;
      list.add(
          new Member(
              Long.parseLong(member, 0, colon, 10),
              member.substring(colon + 1),
              at + SALT_LENGTH < salts.length()
                  ? salts.substring(at, at + SALT_LENGTH)
                  : STRUCK_OUT));
    }
    return list;
  }

  String saltsWithout(Set<Long> ids) {
    return memberList().stream()
        .map(member -> ids.contains(member.id) ? STRUCK_OUT : member.salt)
        .collect(Collectors.joining("", "[", "]"));
  }
}
