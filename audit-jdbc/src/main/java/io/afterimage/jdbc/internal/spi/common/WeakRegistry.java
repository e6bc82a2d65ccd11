package io.afterimage.jdbc.internal.spi.common;

import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one value for each driver object, such as a physical connection, until that object is
 * garbage collected. A value must not refer to its object.
 */
public final class WeakRegistry<V> {
  /**
   * A weak reference that equals another to the same object. Once cleared, it equals only itself.
   */
  private static final class Key extends WeakReference<Object> {
    private final int hash;

    Key(Object owner, @Nullable ReferenceQueue<Object> queue) {
      super(owner, queue);
      this.hash = owner.hashCode();
    }

    @Override
    public boolean equals(@Nullable Object other) {
      Object owner = get();
      return this == other
          || (owner != null && other instanceof Key key && owner.equals(key.get()));
    }

    @Override
    public int hashCode() {
      return hash;
    }
  }

  // Every checkout reads this map. A WeakHashMap would need a lock that all threads share.
  private final Map<Key, V> values = new ConcurrentHashMap<>();
  private final ReferenceQueue<Object> collected = new ReferenceQueue<>();
  private final Supplier<V> fresh;

  public WeakRegistry(Supplier<V> fresh) {
    this.fresh = fresh;
  }

  /** The values of all objects, including some that have just been collected. */
  public List<V> values() {
    return List.copyOf(values.values());
  }

  public V of(Object owner) {
    for (Object key = collected.poll(); key != null; key = collected.poll()) {
      values.remove((Key) key);
    }
    V known = values.get(new Key(owner, null));
    return known != null
        ? known
        : values.computeIfAbsent(new Key(owner, collected), key -> fresh.get());
  }
}
