/** What the database holds, which of it is audited, and what can reach it. */
@NullMarked
package io.afterimage.jdbc.internal.catalog;

import org.jspecify.annotations.NullMarked;
