/** Decides how each statement is handled, and runs it together with its entries. */
@NullMarked
package io.afterimage.jdbc.internal.capture;

import org.jspecify.annotations.NullMarked;
