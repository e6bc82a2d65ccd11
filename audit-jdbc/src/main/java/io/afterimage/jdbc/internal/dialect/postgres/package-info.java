/** PostgreSQL 15 to 18. */
@NullMarked
package io.afterimage.jdbc.internal.dialect.postgres;

import org.jspecify.annotations.NullMarked;
