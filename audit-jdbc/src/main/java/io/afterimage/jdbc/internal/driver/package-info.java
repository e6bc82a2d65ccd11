/** Audits connections that have no pool beneath them, for the JDBC driver and the XADataSource. */
@NullMarked
package io.afterimage.jdbc.internal.driver;

import org.jspecify.annotations.NullMarked;
