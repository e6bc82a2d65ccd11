package io.afterimage.spring;

import io.afterimage.AuditContext;
import org.jspecify.annotations.Nullable;

/**
 * A bean of the starter that adds to the context. It is asked before each statement, on the thread
 * that runs the statement. Earlier beans take precedence.
 */
interface ContextSource {
  /** Returns null if this source knows nothing about the calling thread. */
  @Nullable AuditContext current();
}
