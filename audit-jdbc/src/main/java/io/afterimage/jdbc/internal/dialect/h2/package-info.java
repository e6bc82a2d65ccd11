/**
 * H2, embedded or over TCP. A write runs inside a data change delta table, and its rows are encoded
 * in Java.
 */
@NullMarked
package io.afterimage.jdbc.internal.dialect.h2;

import org.jspecify.annotations.NullMarked;
