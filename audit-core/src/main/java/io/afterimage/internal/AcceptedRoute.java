package io.afterimage.internal;

/**
 * A route of the coverage report whose writes are known not to be recorded.
 *
 * @param table without a schema, it matches in every schema
 * @param via the route as the report describes it, such as "the view cheap"
 */
public record AcceptedRoute(TablePattern table, String via) {}
