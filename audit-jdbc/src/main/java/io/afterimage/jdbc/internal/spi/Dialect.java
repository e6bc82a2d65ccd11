package io.afterimage.jdbc.internal.spi;

/**
 * All that differs between engines. There is one for each wrapped DataSource; it is thread-safe.
 */
public record Dialect(
    Driver driver,
    ContextVariables variables,
    CatalogReader catalogReader,
    TrailSchema schema,
    Planner planner,
    Triggers triggers,
    Values values,
    Feeds feeds,
    Idioms idioms,
    RowReader rows) {}
