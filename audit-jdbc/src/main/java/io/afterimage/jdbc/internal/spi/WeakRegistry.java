package io.afterimage.jdbc.internal.spi;

import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** Values that last as long as an object of the driver's, to which they must not refer. */
public final class WeakRegistry<V> {
  private final Lock lock = new ReentrantLock();
  private final Map<Object, V> values = new WeakHashMap<>();
  private final Supplier<V> fresh;

  public WeakRegistry(Supplier<V> fresh) {
    this.fresh = fresh;
  }

  public V of(Object owner) {
    lock.lock();
    try {
      return values.computeIfAbsent(owner, unused -> fresh.get());
    } finally {
      lock.unlock();
    }
  }
}
