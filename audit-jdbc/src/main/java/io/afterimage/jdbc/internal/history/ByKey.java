package io.afterimage.jdbc.internal.history;

import io.afterimage.jdbc.internal.store.TemporaryFiles;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/**
 * Brings each key's touches together, in little heap. What does not fit is dealt into temporary
 * files by a hash of the key, since not every engine can sort by a long text.
 */
public final class ByKey implements AutoCloseable {
  private static final long MOST_CHARACTERS = 8 << 20;
  private static final int OVERHEAD = 250;
  private static final int FILES = 64;
  private static final int DEEPEST = 3;
  // Shorter keys first puts whole numbers in their order.
  private static final Comparator<Touch> KEY_ORDER =
      Comparator.comparing((Touch touch) -> touch.table().name())
          .thenComparing(touch -> touch.table().schema())
          .thenComparingInt(touch -> touch.key().length())
          .thenComparing(Touch::key);

  public interface Visitor {
    void accept(Touch touch) throws SQLException;
  }

  private final int depth;
  private final List<Touch> inMemory = new ArrayList<>();
  private final List<TouchFile> files = new ArrayList<>();
  private long characters;

  public ByKey() {
    this(0);
  }

  private ByKey(int depth) {
    this.depth = depth;
  }

  public void add(Touch touch) throws SQLException {
    inMemory.add(touch);
    characters +=
        OVERHEAD
            + touch.key().length()
            + Objects.toString(touch.before(), "").length()
            + Objects.toString(touch.after(), "").length();
    if (characters > MOST_CHARACTERS) {
      spill();
    }
  }

  private void spill() throws SQLException {
    try {
      while (files.size() < FILES) {
        files.add(new TouchFile());
      }
      for (Touch touch : inMemory) {
        long hash = (long) touch.table().hashCode() + depth;
        for (int i = 0; i < touch.key().length(); i++) {
          hash = Long.rotateLeft((hash ^ touch.key().charAt(i)) * 0x9E3779B97F4A7C15L, 29);
        }
        files.get(Math.floorMod(hash, FILES)).add(touch);
      }
    } catch (IOException e) {
      throw TemporaryFiles.failure(e);
    }
    inMemory.clear();
    characters = 0;
  }

  /** Tells each key's story, which is made for its first touch. It can be called once. */
  public void tell(Function<Touch, KeyStory> stories) throws SQLException {
    if (files.isEmpty()) {
      // The sort is stable, so each key's touches keep their order.
      inMemory.sort(KEY_ORDER);
      KeyStory story = null;
      for (int i = 0; i < inMemory.size(); i++) {
        Touch touch = inMemory.get(i);
        story = story == null ? stories.apply(touch) : story;
        story.add(touch);
        if (i + 1 == inMemory.size() || KEY_ORDER.compare(touch, inMemory.get(i + 1)) != 0) {
          story.end();
          story = null;
        }
      }
      return;
    }
    spill();
    long total = files.stream().mapToLong(TouchFile::size).sum();
    for (TouchFile each : files) {
      try (TouchFile file = each;
          ByKey finer = new ByKey(depth + 1)) {
        // If dealing did not part them, they are those of a few keys, and each story keeps little.
        if (depth == DEEPEST || file.size() == total) {
          Map<List<Object>, KeyStory> open = new LinkedHashMap<>();
          file.forEach(
              touch ->
                  open.computeIfAbsent(
                          List.of(touch.table(), touch.key()), key -> stories.apply(touch))
                      .add(touch));
          for (KeyStory story : open.values()) {
            story.end();
          }
        } else {
          file.forEach(finer::add);
          finer.tell(stories);
        }
      } catch (IOException e) {
        throw TemporaryFiles.failure(e);
      }
    }
  }

  @Override
  public void close() throws SQLException {
    try {
      for (TouchFile file : files) {
        file.close();
      }
    } catch (IOException e) {
      throw TemporaryFiles.failure(e);
    }
  }
}
