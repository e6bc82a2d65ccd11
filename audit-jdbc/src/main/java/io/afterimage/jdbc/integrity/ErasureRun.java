package io.afterimage.jdbc.integrity;

import io.afterimage.jdbc.internal.store.Trail;
import java.sql.Connection;

/**
 * What the steps of an erasure share, for one pass over the trail.
 *
 * @param applies false for a preview, which only reads
 */
record ErasureRun(
    Connection connection,
    Trail trail,
    SealChain chain,
    Redaction redaction,
    RowTargets rows,
    LegalHolds holds,
    boolean applies) {}
