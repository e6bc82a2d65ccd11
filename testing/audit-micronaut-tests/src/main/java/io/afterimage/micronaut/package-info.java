/** A Micronaut application that is audited through the JDBC driver. */
@NullMarked
package io.afterimage.micronaut;

import org.jspecify.annotations.NullMarked;
