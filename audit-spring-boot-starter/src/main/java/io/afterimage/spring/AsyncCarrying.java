package io.afterimage.spring;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.scheduling.annotation.AsyncAnnotationAdvisor;

/**
 * Carries the context into {@code @Async} methods. It works on both sides of Spring's own advice,
 * and so with any executor and beside any task decorator. Having no order, it comes after that
 * advice.
 */
final class AsyncCarrying implements BeanPostProcessor {
  private static final String TASK = AsyncCarrying.class.getName();

  private final BeanFactory beans;

  AsyncCarrying(BeanFactory beans) {
    this.beans = beans;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof Advised proxy && !proxy.isFrozen()) {
      Advisor[] advisors = proxy.getAdvisors();
      for (int i = advisors.length - 1; i >= 0; i--) {
        if (advisors[i] instanceof AsyncAnnotationAdvisor async) {
          MethodInterceptor submitting = this::onSubmitter;
          MethodInterceptor running = AsyncCarrying::onWorker;
          proxy.addAdvisor(i + 1, new DefaultPointcutAdvisor(async.getPointcut(), running));
          proxy.addAdvisor(i, new DefaultPointcutAdvisor(async.getPointcut(), submitting));
        }
      }
    }
    return bean;
  }

  private @Nullable Object onSubmitter(MethodInvocation call) throws Throwable {
    Callable<@Nullable Object> rest =
        () -> {
          try {
            return call.proceed();
          } catch (Exception | Error e) {
            throw e;
          } catch (Throwable e) {
            throw new ExecutionException(e);
          }
        };
    ((ProxyMethodInvocation) call)
        .setUserAttribute(TASK, beans.getBean(FrameworkContext.class).carry(rest));
    return call.proceed();
  }

  private static @Nullable Object onWorker(MethodInvocation call) throws Exception {
    return ((Callable<?>) requireNonNull(((ProxyMethodInvocation) call).getUserAttribute(TASK)))
        .call();
  }
}
