package io.afterimage.spring;

import io.afterimage.AuditConfigException;
import io.afterimage.jdbc.integrity.AuditIntegrity;
import io.afterimage.jdbc.integrity.SealKey;
import io.afterimage.jdbc.queue.QueueConsumer;
import io.afterimage.jdbc.queue.Workers;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.jdbc.UncategorizedSQLException;

/**
 * Runs handlers, relays and the sealer while the application runs, on databases that take writes.
 */
final class BackgroundWork implements SmartLifecycle {
  private static final Logger LOG = LoggerFactory.getLogger(BackgroundWork.class);

  private final ConfigurableApplicationContext context;
  private final AuditedDatabases databases;
  private final StarterProperties properties;
  private final Deque<AutoCloseable> resources = new ConcurrentLinkedDeque<>();
  private final Map<Workers, String> workers = new ConcurrentHashMap<>();
  private volatile boolean running;

  BackgroundWork(ConfigurableApplicationContext context, AuditedDatabases databases) {
    this.context = context;
    this.databases = databases;
    this.properties = StarterProperties.of(context.getEnvironment());
  }

  // It starts before the web server and stops after it, and so delivers what the last requests
  // wrote.
  @Override
  public int getPhase() {
    return 0;
  }

  @Override
  public void start() {
    try {
      List<AuditedDatabase> writable = databases.writable();
      if (properties.runWorkers() && !writable.isEmpty()) {
        startConsumers(writable);
        startSealers(writable);
      }
      running = true;
    } catch (SQLException e) {
      throw new UncategorizedSQLException("Starting the queue's workers", null, e);
    } finally {
      if (!running) {
        stop();
      }
    }
  }

  private void startConsumers(List<AuditedDatabase> writable) throws SQLException {
    Consumers consumers = new Consumers(context.getBeanFactory(), resources::push);
    List<Consumers.Planned> planned = new ArrayList<>();
    for (AuditedDatabase database : writable) {
      planned.addAll(consumers.of(database.audited(), databases.config()));
    }
    context
        .getBeansOfType(QueueConsumer.class)
        .forEach((name, consumer) -> planned.add(new Consumers.Planned(name, consumer, 1)));
    for (Consumers.Planned each : planned) {
      Workers started = each.consumer().start(each.workers());
      resources.push(started);
      workers.put(started, each.name());
    }
  }

  private void startSealers(List<AuditedDatabase> writable) throws SQLException {
    Duration pause = properties.seal().every();
    if (pause == null) {
      return;
    }
    List<AuditIntegrity> trails =
        new ArrayList<>(context.getBeansOfType(AuditIntegrity.class).values());
    for (AuditedDatabase database : trails.isEmpty() ? writable : List.<AuditedDatabase>of()) {
      trails.add(AuditIntegrity.of(database.audited()).withKey(sealKey()));
    }
    trails.forEach(trail -> resources.push(trail.sealEvery(pause, context::publishEvent)));
  }

  private SealKey sealKey() {
    String secret = properties.seal().key();
    return context
        .getBeanProvider(SealKey.class)
        .getIfAvailable(
            () -> {
              if (secret == null) {
                throw new AuditConfigException(
                    "afterimage.seal.every needs a key: set afterimage.seal.key, or declare a SealKey bean.");
              }
              return SealKey.secret(secret.getBytes(StandardCharsets.UTF_8));
            });
  }

  /** What keeps consumers from delivering at present. */
  List<String> problems() {
    List<String> problems = new ArrayList<>();
    workers.forEach(
        (running, name) ->
            running.problem().ifPresent(problem -> problems.add(name + " waits: " + problem)));
    return problems;
  }

  @Override
  public void stop() {
    running = false;
    workers.clear();
    for (AutoCloseable resource = resources.poll(); resource != null; resource = resources.poll()) {
      try {
        resource.close();
      } catch (Exception e) {
        LOG.warn("A {} could not be closed.", resource.getClass().getSimpleName(), e);
      }
    }
  }

  @Override
  public boolean isRunning() {
    return running;
  }
}
