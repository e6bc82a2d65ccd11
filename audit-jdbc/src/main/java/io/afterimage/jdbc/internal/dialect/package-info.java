/** Names the supported engines. */
@NullMarked
package io.afterimage.jdbc.internal.dialect;

import org.jspecify.annotations.NullMarked;
