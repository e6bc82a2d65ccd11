package io.afterimage.jdbc.internal.sql;

/**
 * The thread of the background poll. Its queries may give up rather than wait for a lock, because
 * the next poll repeats them.
 */
public final class PollThread extends Thread {
  public PollThread(Runnable polling) {
    super(null, polling, "afterimage-metadata", 0, /* inheritThreadLocals= */ false);
    setDaemon(true);
  }

  public static boolean isCurrent() {
    return currentThread() instanceof PollThread;
  }
}
