package io.afterimage.jdbc.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;

/** Like {@link OnEveryDatabase}, for some servers only. With none of them, the test is skipped. */
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
@ExtendWith(DatabaseExtension.class)
public @interface On {
  /** The engines; none means all. */
  Engine[] value();

  /** The lowest major version. */
  int since() default 0;

  /** The major version from which on the test does not apply. */
  int before() default Integer.MAX_VALUE;
}
