/** The JDBC wrappers. Forwarding classes only forward; their subclasses intercept. */
@NullMarked
package io.afterimage.jdbc.internal.proxy;

import org.jspecify.annotations.NullMarked;
