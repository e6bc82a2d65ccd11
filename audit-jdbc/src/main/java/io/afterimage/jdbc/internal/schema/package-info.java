/** Creates, validates and prints the library's own database objects. */
@NullMarked
package io.afterimage.jdbc.internal.schema;

import org.jspecify.annotations.NullMarked;
