/**
 * Reads, caches and renews the metadata of the tables that statements reach.
 *
 * <p>A directory holds the name and a version of every relation and routine. Details are loaded
 * when a statement first needs them, and kept while the version stands. Versions are read again by
 * one background poll for each DataSource, after DDL that names them, and when a plan's own check
 * fails.
 */
@NullMarked
package io.afterimage.jdbc.internal.metadata;

import org.jspecify.annotations.NullMarked;
