/** Shared with Afterimage's other modules. Not API: any release may change it. */
@NullMarked
package io.afterimage.internal;

import org.jspecify.annotations.NullMarked;
