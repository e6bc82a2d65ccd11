package io.afterimage.jdbc.integrity;

import io.afterimage.AuditEntry;
import io.afterimage.internal.ErasedValues;
import io.afterimage.internal.Json;
import io.afterimage.internal.StoredEntry;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.history.EntryHeader;
import io.afterimage.jdbc.internal.store.EntryTable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Computes what an entry looks like after an erasure. A column that is erased completely is left
 * out of the images, like a masked column. A column that is erased in part is marked, as {@link
 * ErasedValues} describes.
 */
final class EntryRedaction {
  private final ErasureState state;
  private final Redaction redaction;

  EntryRedaction(ErasureState state) {
    this.state = state;
    this.redaction = state.redaction();
  }

  /** Returns the entry unchanged if it has nothing to erase or cannot be parsed. */
  StoredEntry of(AuditEntry original) {
    StoredEntry entry = StoredEntry.of(original);
    List<ErasedRows.Row> erasedRows = state.rows().of(entry.id());
    try {
      return redact(entry, erasedRows);
    } catch (IllegalArgumentException | ClassCastException e) {
      if (!erasedRows.isEmpty()
          || Stream.of(
                  entry.rowKey(),
                  entry.oldRowKey(),
                  entry.storedOldRow(),
                  entry.storedNewRow(),
                  entry.appUser(),
                  entry.txName())
              .anyMatch(redaction::isMentionedIn)) {
        redaction.matches.add(TableId.of(entry), "", Erasure.Outcome.MALFORMED);
      }
      return entry;
    }
  }

  private StoredEntry redact(StoredEntry entry, List<ErasedRows.Row> erasedRows) {
    boolean readsImages = !erasedRows.isEmpty() || redaction.searchesValues();
    Map<String, @Nullable Object> before = read(readsImages ? entry.storedOldRow() : null);
    Map<String, @Nullable Object> after = read(readsImages ? entry.storedNewRow() : null);
    String oldKey = entry.oldRowKey();
    String key = keyAfter(entry, entry.rowKey(), erasedRows);
    String keyBefore = oldKey == null ? null : keyAfter(entry, oldKey, erasedRows);
    boolean keyStays = key.equals(entry.rowKey()) && Objects.equals(oldKey, keyBefore);

    LegalHold hold = state.holds().on(EntryHeader.of(entry));
    Redaction.RowRedaction row = redaction.forRow(TableId.of(entry), hold);
    Function<String, List<ErasedRows.Row>> targetsErasing =
        column ->
            erasedRows.stream()
                .filter(
                    it ->
                        it.erases(column, entry.shapeId())
                            && !(keyStays && it.keepsWithKey(column, entry.shapeId())))
                .toList();
    Map<String, @Nullable String> remaindersBefore = new LinkedHashMap<>();
    Map<String, @Nullable String> remaindersAfter = new LinkedHashMap<>();
    before.forEach(
        (column, value) ->
            row.value(column, value, targetsErasing.apply(column), remaindersBefore));
    after.forEach(
        (column, value) -> row.value(column, value, targetsErasing.apply(column), remaindersAfter));
    Set<String> gone = new HashSet<>(remaindersBefore.keySet());
    gone.addAll(remaindersAfter.keySet());
    gone.removeIf(
        column -> keeps(before, remaindersBefore, column) || keeps(after, remaindersAfter, column));

    Redaction.RowRedaction entryColumns =
        redaction.forRow(state.trail().names().id(TrailNames.ENTRIES), hold);
    if (!keyStays) {
      entryColumns.erased("row_key", Redaction.partsOf(erasedRows));
    }
    Redaction.Context context =
        entryColumns.context(
            new Redaction.Context(entry.appUser(), entry.dbUser(), entry.txName(), tagsOf(entry)),
            erasedRows);
    return new StoredEntry(
        entry.id(),
        entry.txId(),
        context.transactionName(),
        entry.statementId(),
        entry.changedAt(),
        entry.tableSchema(),
        entry.tableName(),
        key,
        keyBefore,
        entry.operation(),
        image(entry.storedOldRow(), remaindersBefore, gone),
        image(entry.storedNewRow(), remaindersAfter, gone),
        entry.maskedColumns(),
        context.appUser(),
        Objects.requireNonNullElse(context.dbUser(), entry.dbUser()),
        EntryTable.map(context.tags(), String.class),
        entry.shapeId(),
        entry.jobRunId());
  }

  static @Nullable String tagsOf(AuditEntry entry) {
    return entry.tags().isEmpty() ? null : Json.write(entry.tags());
  }

  private static Map<String, @Nullable Object> read(@Nullable String image) {
    return image == null ? new HashMap<>() : Json.readObject(image);
  }

  /** Whether the image still holds something of the column after the erasure, even if only NULL. */
  private static boolean keeps(
      Map<String, @Nullable Object> image,
      Map<String, @Nullable String> remainders,
      String column) {
    if (remainders.containsKey(column)) {
      return remainders.get(column) != null;
    }
    Object value = image.get(column);
    return ErasedValues.isErased(value)
        ? ErasedValues.unwrap(value) != null
        : image.containsKey(column);
  }

  private static @Nullable String image(
      @Nullable String stored, Map<String, @Nullable String> remainders, Set<String> gone) {
    if (stored == null) {
      return null;
    }
    String marked = ErasedValues.mark(stored, remainders);
    return gone.isEmpty() ? marked : Redaction.without(marked, gone::contains);
  }

  private String keyAfter(AuditEntry entry, String key, List<ErasedRows.Row> erasedRows) {
    return redaction.isInKey(key)
            || erasedRows.stream().anyMatch(erasedRow -> erasedRow.erasesKey(key, entry.shapeId()))
        ? redaction.pseudonyms.key(TableId.of(entry), key)
        : key;
  }
}
