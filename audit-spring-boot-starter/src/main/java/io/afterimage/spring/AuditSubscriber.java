package io.afterimage.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Says which subscription a {@code MessageHandler}, {@code BatchHandler} or {@code ClaimHandler}
 * bean consumes. Without it, that is the one with the bean's name.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
public @interface AuditSubscriber {
  /** Returns the subscription's name. */
  String value();

  /** Returns how many threads call the handler. */
  int workers() default 1;
}
