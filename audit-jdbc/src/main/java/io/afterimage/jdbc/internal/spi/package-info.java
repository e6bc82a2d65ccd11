/** What a dialect implements, and what it is given. */
@NullMarked
package io.afterimage.jdbc.internal.spi;

import org.jspecify.annotations.NullMarked;
