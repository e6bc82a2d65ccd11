/** Reads and writes the library's own tables. */
@NullMarked
package io.afterimage.jdbc.internal.store;

import org.jspecify.annotations.NullMarked;
