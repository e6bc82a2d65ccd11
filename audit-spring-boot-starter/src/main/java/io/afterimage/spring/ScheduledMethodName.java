package io.afterimage.spring;

import io.afterimage.AuditContext;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.lang.reflect.Proxy;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.scheduling.support.ScheduledTaskObservationContext;

/**
 * Names a transaction after its {@code @Scheduled} method, such as {@code scheduled
 * Pricing.nightly}. It reads the Micrometer observation that Spring opens around the method, which
 * leaves the application's beans, tasks and scheduler as they are.
 */
final class ScheduledMethodName implements ContextSource, SchedulingConfigurer {
  private volatile @Nullable ScheduledTaskRegistrar registrar;

  @Override
  public void configureTasks(ScheduledTaskRegistrar tasks) {
    ObservationRegistry existing = tasks.getObservationRegistry();
    if (existing == null || existing.isNoop()) {
      // A registry without a handler opens no observations.
      ObservationRegistry registry = ObservationRegistry.create();
      registry.observationConfig().observationHandler(context -> true);
      tasks.setObservationRegistry(registry);
    }
    registrar = tasks;
  }

  @Override
  public @Nullable AuditContext current() {
    ScheduledTaskRegistrar tasks = registrar;
    ObservationRegistry registry = tasks == null ? null : tasks.getObservationRegistry();
    Observation.Scope scope = registry == null ? null : registry.getCurrentObservationScope();
    while (scope != null) {
      if (scope.getCurrentObservation().getContextView()
          instanceof ScheduledTaskObservationContext task) {
        return nameOf(task);
      }
      scope = scope.getPreviousObservationScope();
    }
    return null;
  }

  private static AuditContext nameOf(ScheduledTaskObservationContext task) {
    Class<?> type =
        Proxy.isProxyClass(task.getTargetClass())
            ? task.getMethod().getDeclaringClass()
            : task.getTargetClass();
    return AuditContext.named(
        "scheduled " + type.getSimpleName() + "." + task.getMethod().getName());
  }
}
