/** Finds the verbs, targets, clauses and parameter markers in SQL text, and splices that text. */
@NullMarked
package io.afterimage.jdbc.internal.scan;

import org.jspecify.annotations.NullMarked;
