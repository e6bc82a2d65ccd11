/** A Quarkus application that is audited through the JDBC driver. */
@NullMarked
package io.afterimage.quarkus;

import org.jspecify.annotations.NullMarked;
