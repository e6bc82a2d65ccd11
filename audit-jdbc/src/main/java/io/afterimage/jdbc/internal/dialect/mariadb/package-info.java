/**
 * MariaDB, through its own driver or MySQL's. An INSERT returns its rows. Every other write has its
 * rows locked and staged on the server first, and compared afterwards.
 */
@NullMarked
package io.afterimage.jdbc.internal.dialect.mariadb;

import org.jspecify.annotations.NullMarked;
