package io.afterimage.spring;

import io.afterimage.AuditContext;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.batch.core.job.AbstractJob;
import org.springframework.batch.core.scope.context.StepContext;
import org.springframework.batch.core.scope.context.StepSynchronizationManager;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Gives every thread of a Spring Batch job the context in which the job began. A listener on each
 * job bean stores that context, and a worker thread finds it through its step.
 *
 * <p>The listener and the executions are reached by reflection, because Spring Batch 6 has moved
 * their types to other packages.
 */
final class BatchLauncherContext implements ContextSource, BeanPostProcessor {
  private static final Method REGISTER_LISTENER =
      method(AbstractJob.class, "registerJobExecutionListener");
  private static final Method STEP_EXECUTION = method(StepContext.class, "getStepExecution");
  private static final Method JOB_EXECUTION =
      method(STEP_EXECUTION.getReturnType(), "getJobExecution");

  // Executions are equal if their ids are, and a job repository without a database repeats its ids.
  private final Map<Object, AuditContext> byJobExecution =
      Collections.synchronizedMap(new IdentityHashMap<>());
  private final BeanFactory beans;

  BatchLauncherContext(BeanFactory beans) {
    this.beans = beans;
  }

  // This comes before initialization, after which the job may be behind a proxy.
  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (bean instanceof AbstractJob) {
      Class<?> listenerType = REGISTER_LISTENER.getParameterTypes()[0];
      Object listener =
          Proxy.newProxyInstance(
              listenerType.getClassLoader(), new Class<?>[] {listenerType}, this::onListenerCall);
      ReflectionUtils.invokeMethod(REGISTER_LISTENER, bean, listener);
    }
    return bean;
  }

  @SuppressWarnings("ReferenceEquality")
  private @Nullable Object onListenerCall(Object listener, Method method, Object[] arguments) {
    switch (method.getName()) {
      case "beforeJob" -> remember(arguments[0]);
      case "afterJob" -> byJobExecution.remove(arguments[0]);
      case "equals" -> {
        return listener == arguments[0];
      }
      case "hashCode", "toString" -> {
        return ReflectionUtils.invokeMethod(method, this);
      }
      default -> {}
    }
    return null;
  }

  private void remember(Object jobExecution) {
    AuditContext context = beans.getBean(SpringContextSupplier.class).currentWithScopes();
    if (context != null) {
      byJobExecution.put(jobExecution, context);
    }
  }

  @Override
  public @Nullable AuditContext current() {
    StepContext step = StepSynchronizationManager.getContext();
    if (step == null) {
      return null;
    }
    Object stepExecution = ReflectionUtils.invokeMethod(STEP_EXECUTION, step);
    return byJobExecution.get(ReflectionUtils.invokeMethod(JOB_EXECUTION, stepExecution));
  }

  /** Finds the only public method with this name, whatever its parameters are. */
  private static Method method(Class<?> type, String name) {
    return ClassUtils.getMethod(type, name, (Class<?>[]) null);
  }
}
