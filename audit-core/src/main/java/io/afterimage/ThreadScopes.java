package io.afterimage;

import io.afterimage.internal.CurrentJob;
import io.afterimage.internal.ScopeListeners;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The scopes open on each thread, outermost first.
 *
 * <p>A frame holds only what its own scope set, and frames are merged when read. No frame keeps a
 * copy of another's user, so scopes may close in any order.
 */
final class ThreadScopes {
  private static final ThreadLocal<@Nullable List<Frame>> FRAMES = new ThreadLocal<>();

  private ThreadScopes() {}

  /** Opens a scope and returns the action that closes it. */
  static Runnable open(AuditContext context) {
    ScopeListeners.run();
    Frame frame = new Frame(context, new AtomicBoolean(true));
    List<Frame> frames = new ArrayList<>(openFrames());
    frames.add(frame);
    FRAMES.set(frames);
    return () -> close(frame);
  }

  private static void close(Frame frame) {
    try {
      if (openFrames().contains(frame)) {
        ScopeListeners.run();
      }
    } finally {
      frame.open().set(false);
      // If another thread opened the scope, that thread drops the frame when it next looks.
      openFrames();
    }
  }

  static Optional<AuditContext> current() {
    AuditContext merged = merge(openFrames());
    return merged.equals(AuditContext.EMPTY) ? Optional.empty() : Optional.of(merged);
  }

  static Snapshot snapshot() {
    List<Frame> frames = openFrames();
    List<Frame> carried = new ArrayList<>();
    carried.add(new Frame(merge(frames).withAudit(), new AtomicBoolean(true)));
    for (Frame frame : frames) {
      // Sharing the flag makes a late task audited again once the unaudited scope has closed.
      frame
          .context()
          .unauditedReason()
          .ifPresent(
              reason -> carried.add(new Frame(AuditContext.unaudited(reason), frame.open())));
    }
    return new Snapshot(carried);
  }

  private static AuditContext merge(List<Frame> frames) {
    AuditContext merged = AuditContext.EMPTY;
    for (Frame frame : frames) {
      merged = merged.equals(AuditContext.EMPTY) ? frame.context() : frame.context().orElse(merged);
    }
    return merged;
  }

  private static List<Frame> openFrames() {
    List<Frame> frames = FRAMES.get();
    if (frames == null) {
      return List.of();
    }
    frames.removeIf(frame -> !frame.open().get());
    if (frames.isEmpty()) {
      // Removing the entry, and making it anew, would cost more than the scope itself.
      FRAMES.set(null);
    }
    return frames;
  }

  private record Frame(AuditContext context, AtomicBoolean open) {}

  /** One thread's context and job run at one moment, which any thread can take on. */
  static final class Snapshot {
    private final List<Frame> frames;
    private final @Nullable Object job = CurrentJob.get();

    private Snapshot(List<Frame> frames) {
      this.frames = frames;
    }

    /** Replaces the calling thread's scopes and returns the action that puts them back. */
    Runnable install() {
      List<Frame> previous = new ArrayList<>(openFrames());
      FRAMES.set(new ArrayList<>(frames));
      Runnable restoreJob = CurrentJob.install(job);
      return () -> {
        restoreJob.run();
        FRAMES.set(previous);
        openFrames();
      };
    }
  }
}
