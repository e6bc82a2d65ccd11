package io.afterimage.spring;

import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.SmartLifecycle;
import org.springframework.jdbc.UncategorizedSQLException;

/**
 * Looks after the targets of routers that are no beans, from start-up or their first use until they
 * are closed. It has a thread of its own, as a pool tells nobody that it closes, and as a failure
 * with a late target must not fail the application's call.
 */
final class RouterTargets implements SmartLifecycle {
  /** Something that each database gets. */
  interface Service {
    void serve(AuditedDatabase database, Resources resources) throws SQLException;
  }

  private static final Logger LOG = LoggerFactory.getLogger(RouterTargets.class);
  private static final long PAUSE_MILLIS = 500;

  private final ObjectProvider<Service> services;
  private final List<AuditedDatabase> targets = new CopyOnWriteArrayList<>();
  private final Map<AuditedDatabase, Resources> served = new ConcurrentHashMap<>();
  private final Set<AuditedDatabase> failing = ConcurrentHashMap.newKeySet();
  private final Lock looking = new ReentrantLock();
  private @Nullable ScheduledExecutorService timer;
  private volatile boolean running;

  RouterTargets(ObjectProvider<Service> services) {
    this.services = services;
  }

  void add(AuditedDatabase target) {
    targets.add(target);
    startTimer();
  }

  /** Those that have passed their check and are still open. */
  List<AuditedDatabase> inUse() {
    return targets.stream()
        .filter(it -> it.isChecked() && !it.isClosed() && !it.isLayer())
        .toList();
  }

  List<String> problems() {
    return failing.stream().map(it -> it.name() + " has no workers. The log says why.").toList();
  }

  private synchronized void startTimer() {
    if (running && timer == null && !targets.isEmpty()) {
      timer =
          Executors.newSingleThreadScheduledExecutor(job -> new Thread(job, "afterimage-targets"));
      var unused = timer.scheduleWithFixedDelay(this::look, 0, PAUSE_MILLIS, TimeUnit.MILLISECONDS);
    }
  }

  private void look() {
    looking.lock();
    try {
      for (AuditedDatabase closed : targets.stream().filter(AuditedDatabase::isClosed).toList()) {
        targets.remove(closed);
        release(closed);
      }
      inUse().stream().filter(it -> running && !served.containsKey(it)).forEach(this::tryToServe);
    } finally {
      looking.unlock();
    }
  }

  private void tryToServe(AuditedDatabase target) {
    try {
      serve(target);
      failing.remove(target);
    } catch (SQLException | RuntimeException e) {
      if (failing.add(target)) {
        LOG.warn(
            "The workers of {} cannot be started now, and will be tried again.", target.name(), e);
      }
    }
  }

  private void serve(AuditedDatabase target) throws SQLException {
    Resources resources = new Resources();
    try {
      for (Service service : services) {
        service.serve(target, resources);
      }
      served.put(target, resources);
    } catch (SQLException | RuntimeException e) {
      resources.close();
      throw e;
    }
  }

  private void release(AuditedDatabase target) {
    failing.remove(target);
    Optional.ofNullable(served.remove(target)).ifPresent(Resources::close);
  }

  @Override
  public int getPhase() {
    return BackgroundWork.PHASE;
  }

  @Override
  public void start() {
    try {
      for (AuditedDatabase target : inUse()) {
        serve(target);
      }
      running = true;
    } catch (SQLException e) {
      throw new UncategorizedSQLException("Starting the queue's workers", null, e);
    } finally {
      if (!running) {
        stop();
      }
    }
    startTimer();
  }

  @Override
  public void stop() {
    running = false;
    stopTimer();
    looking.lock();
    try {
      targets.forEach(this::release);
    } finally {
      looking.unlock();
    }
  }

  private synchronized void stopTimer() {
    if (timer != null) {
      timer.shutdown();
      timer = null;
    }
  }

  @Override
  public boolean isRunning() {
    return running;
  }
}
