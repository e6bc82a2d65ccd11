/** A JUnit extension and AssertJ assertions for the changes that a test makes. */
@NullMarked
package io.afterimage.test;

import org.jspecify.annotations.NullMarked;
