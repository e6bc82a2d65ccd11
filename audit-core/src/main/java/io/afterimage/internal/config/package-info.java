/** Checks what YAML or the builder says and turns it into settings. Not API. */
@NullMarked
package io.afterimage.internal.config;

import org.jspecify.annotations.NullMarked;
