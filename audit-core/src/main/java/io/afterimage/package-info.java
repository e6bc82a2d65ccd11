/** What to audit, who is writing, and the entries that result. */
@NullMarked
package io.afterimage;

import org.jspecify.annotations.NullMarked;
