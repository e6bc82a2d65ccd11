/** The entry point: wraps a DataSource so that its writes are recorded. */
@NullMarked
package io.afterimage.jdbc;

import org.jspecify.annotations.NullMarked;
