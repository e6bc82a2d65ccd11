package io.afterimage.jdbc.internal.dialect.postgres;

/**
 * What all plans for one database are made with.
 *
 * @param quotesKeys whether the driver quotes the names of generated keys
 */
record Toolkit(
    PgDriver driver,
    PgFunctions functions,
    Encoder encoder,
    EntrySql entries,
    int majorVersion,
    boolean quotesKeys) {}
