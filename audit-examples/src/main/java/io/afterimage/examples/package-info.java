/** A bookshop on embedded H2 whose changes are audited. Start with {@code BookshopExample}. */
@NullMarked
package io.afterimage.examples;

import org.jspecify.annotations.NullMarked;
