package io.afterimage.jdbc.internal.metadata;

import io.afterimage.jdbc.internal.sql.PollThread;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Polls for other clients' DDL on a daemon thread, which runs while the application writes. The
 * delay after a poll grows with its duration, so that polling takes at most 2% of the time.
 *
 * <p>Correctness does not depend on it: a statement whose metadata is too old reads it again
 * itself.
 */
public final class MetadataPoller {
  private static final Logger LOG = LoggerFactory.getLogger(MetadataPoller.class);
  private static final int DELAY_PER_DURATION = 49;
  // Above DELAY_PER_DURATION, so that the next poll has time to get a connection and to be slower
  // than the last.
  private static final int AGE_PER_DURATION = 70;
  private static final long IDLE_TIME = Duration.ofMinutes(10).toNanos();
  private static final long DELAY_AFTER_FAILURE = Duration.ofSeconds(10).toNanos();
  private static final long SECOND = Duration.ofSeconds(1).toNanos();
  private static final long LONGEST_WAIT = Duration.ofSeconds(3).toNanos();

  /** One poll, on a connection of its own. */
  public interface Poll {
    void run() throws SQLException;
  }

  private final long interval;
  private final AtomicReference<@Nullable Thread> thread = new AtomicReference<>();
  private final AtomicReference<@Nullable CountDownLatch> awaited = new AtomicReference<>();
  private volatile @Nullable Poll poll;
  private volatile long lastDuration = Long.MAX_VALUE;
  private volatile long duration;
  private volatile long due = System.nanoTime();
  private volatile long lastWrite = System.nanoTime();
  private volatile long retryAt = System.nanoTime();

  MetadataPoller(long interval) {
    this.interval = interval;
  }

  /**
   * Lets polling begin with the next write. With an interval of zero there is no polling, and each
   * write checks for itself.
   */
  public void enable(Poll task) {
    poll = interval == 0 ? null : task;
  }

  public boolean isEnabled() {
    return poll != null;
  }

  /** Starts the next poll now. */
  public void runSoon() {
    long now = System.nanoTime();
    due = now;
    keepRunning(now);
    LockSupport.unpark(thread.get());
  }

  /**
   * Starts a poll now and waits for it, but only for some seconds, since the pool may have no free
   * connection.
   */
  public void awaitNextPoll() {
    CountDownLatch done = new CountDownLatch(1);
    awaited.set(done);
    retryAt = System.nanoTime();
    runSoon();
    try {
      if (isEnabled() && !done.await(LONGEST_WAIT + 4 * duration, TimeUnit.NANOSECONDS)) {
        LOG.warn("The last writes could not be checked against other clients' DDL.");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  public void stop() {
    poll = null;
    LockSupport.unpark(thread.get());
  }

  /** How long a listing takes, in nanoseconds. */
  public long duration() {
    return duration;
  }

  /** How old a listing may be, in nanoseconds, before the poll counts as overdue. */
  long maxAge() {
    return interval == 0 ? 0 : Math.max(interval, AGE_PER_DURATION * duration);
  }

  /**
   * Schedules the next poll after a full listing, on any thread, that ran from {@code start} to
   * {@code end}.
   */
  void polled(long start, long end) {
    // The shorter of the last two counts, so that one slow run, as in a garbage collection, does
    // not delay the next fifty-fold.
    duration = Math.min(end - start, lastDuration);
    lastDuration = end - start;
    due = end + Math.max(interval / 10 * 7, DELAY_PER_DURATION * duration);
  }

  void keepRunning(long now) {
    // The field is written at most once a second, so that threads do not contend for it.
    if (now - lastWrite > SECOND) {
      lastWrite = now;
    }
    if (thread.get() == null && poll != null && now - retryAt >= 0) {
      Thread fresh = new PollThread(this::run);
      if (thread.compareAndSet(null, fresh)) {
        fresh.start();
      }
    }
  }

  private void runOnce(Poll task) throws SQLException {
    CountDownLatch waiting = awaited.getAndSet(null);
    try {
      task.run();
    } finally {
      if (waiting != null) {
        waiting.countDown();
      }
    }
  }

  private void run() {
    try {
      for (Poll task = poll; task != null; task = poll) {
        long now = System.nanoTime();
        if (now - lastWrite > IDLE_TIME || Thread.currentThread().isInterrupted()) {
          return;
        } else if (due - now > 0 && awaited.get() == null) {
          LockSupport.parkNanos(Math.min(due - now, IDLE_TIME));
        } else {
          runOnce(task);
        }
      }
    } catch (SQLException | RuntimeException e) {
      // Usually the pool has been closed, or has no connection to spare.
      LOG.debug("The schema could not be checked in the background.", e);
      retryAt = System.nanoTime() + DELAY_AFTER_FAILURE;
    } finally {
      thread.set(null);
    }
  }
}
