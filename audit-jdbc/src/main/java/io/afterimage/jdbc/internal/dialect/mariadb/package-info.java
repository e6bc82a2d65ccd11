/**
 * The dialect for MariaDB and MySQL. A write by primary key uses the shared keyed capture. For
 * other writes, the old rows are locked and copied to a temporary table first, and compared with
 * the new rows afterwards.
 */
@NullMarked
package io.afterimage.jdbc.internal.dialect.mariadb;

import org.jspecify.annotations.NullMarked;
