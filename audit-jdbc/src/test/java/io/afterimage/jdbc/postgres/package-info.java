/** What is particular to PostgreSQL and its driver. */
package io.afterimage.jdbc.postgres;
