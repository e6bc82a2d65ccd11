package io.afterimage.jdbc.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a test once on H2 and once on each server in {@code AFTERIMAGE_TEST_SERVERS}. The test and
 * its {@code @BeforeEach} methods may take a {@link Database}, which is the same for them all.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@On({})
public @interface OnEveryDatabase {}
