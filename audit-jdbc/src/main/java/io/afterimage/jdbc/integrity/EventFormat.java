package io.afterimage.jdbc.integrity;

import io.afterimage.Capture;
import io.afterimage.internal.JsonFields;
import io.afterimage.jdbc.internal.history.BaselineView;
import io.afterimage.jdbc.internal.store.ConversionDetail;
import io.afterimage.jdbc.internal.store.EventTable;
import io.afterimage.jdbc.internal.store.IncompleteEntriesDetail;
import io.afterimage.jdbc.internal.store.PurgeDetail;
import io.afterimage.jdbc.internal.store.ShapeReader;
import io.afterimage.jdbc.internal.store.StrictJson;
import io.afterimage.jdbc.internal.store.TableChangeDetail;
import io.afterimage.jdbc.internal.store.UnrecordedRows;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks that an event's kind, detail and tags have a format that the library writes. */
final class EventFormat {
  private EventFormat() {}

  static boolean isWellFormed(
      @Nullable String kind, @Nullable String detail, @Nullable String tags) {
    if (kind == null || detail == null || !StrictJson.isNullOrMapOf(tags, String.class)) {
      return false;
    }
    try {
      read(EventTable.Kind.valueOf(kind), detail);
      return true;
    } catch (IllegalArgumentException
        | ClassCastException
        | ArithmeticException
        | DateTimeException e) {
      return false;
    }
  }

  /**
   * Throws unless the detail has the members that every release has written and that readers need.
   */
  @SuppressWarnings("ReturnValueIgnored")
  private static void read(EventTable.Kind kind, String detail) {
    if (isFreeText(kind, detail)) {
      return;
    } else if (!StrictJson.isObject(detail)) {
      throw new IllegalArgumentException("The detail is not one JSON object.");
    }
    JsonFields json = JsonFields.of(detail);
    switch (kind) {
      case CONFIGURATION -> {
        JsonFields tables = json.object("tables");
        for (String table : ShapeReader.listedIn(detail).keySet()) {
          Capture.valueOf(tables.object(table).text("capture"));
        }
      }
      case GAP -> IncompleteEntriesDetail.parse(detail);
      case DDL -> {
        if (TableChangeDetail.parse(detail).isEmpty()) {
          ConversionDetail.parse(detail);
        }
      }
      case BASELINE -> {
        Instant.parse(json.text("began"));
        json.number("rows");
        if (json.has(BaselineView.MEMBER)) {
          BaselineView.parse(json.object(BaselineView.MEMBER));
        }
      }
      case RESUMED -> UnrecordedRows.parse(detail);
      case PURGE -> PurgeDetail.parse(detail);
      case ERASURE -> {
        json.text("reason");
        json.texts("tables");
        json.texts("liveKeysErasedIn");
      }
      case ACKNOWLEDGEMENT -> {
        json.text("reason");
        json.texts("findings");
      }
      case HOLD -> Stream.of("schema", "table", "reason").forEach(json::text);
      case RELEASE -> {
        json.number("hold");
        json.text("reason");
      }
      default -> {}
    }
  }

  private static boolean isFreeText(EventTable.Kind kind, String detail) {
    return switch (kind) {
      case UNAUDITED, QUEUE_ONLY -> true;
      case GAP, DDL, RESUMED -> !detail.startsWith("{");
      default -> false;
    };
  }
}
