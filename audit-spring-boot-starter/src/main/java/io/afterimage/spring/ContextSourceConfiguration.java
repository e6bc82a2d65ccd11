package io.afterimage.spring;

import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;

/**
 * Declares the {@link ContextSource} beans. A batch job's name comes first, because a scheduled
 * method or a request may have launched the job.
 *
 * <p>Each name is read from the framework's own state for the thread, so the starter holds none
 * that could pass to the thread's next task.
 */
@Configuration(proxyBeanMethods = false)
final class ContextSourceConfiguration {
  private static final String NAMING = "afterimage.name-transactions";

  @Bean
  @Order(3)
  @ConditionalOnBooleanProperty(name = NAMING, matchIfMissing = true)
  static ScheduledMethodName afterimageScheduledMethodName() {
    return new ScheduledMethodName();
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.batch.core.job.AbstractJob")
  static class Batch {
    @Bean
    @Order(1)
    static BatchLauncherContext afterimageBatchLauncherContext(
        ConfigurableListableBeanFactory beans) {
      return new BatchLauncherContext(beans);
    }

    @Bean
    @Order(2)
    @ConditionalOnBooleanProperty(name = NAMING, matchIfMissing = true)
    static BatchJobName afterimageBatchJobName() {
      return new BatchJobName();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(
      name = {
        "jakarta.servlet.http.HttpServletRequest",
        "org.springframework.web.servlet.HandlerMapping"
      })
  static class Web {
    @Bean
    @Order(4)
    @ConditionalOnBooleanProperty(name = NAMING, matchIfMissing = true)
    static HttpRouteName afterimageHttpRouteName() {
      return new HttpRouteName();
    }
  }
}
