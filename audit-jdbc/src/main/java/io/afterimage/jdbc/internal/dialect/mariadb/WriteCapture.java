package io.afterimage.jdbc.internal.dialect.mariadb;

import io.afterimage.jdbc.internal.spi.Outcome;
import java.sql.SQLException;

/** One way to run a write and record its rows. It runs in a transaction that undoes a failure. */
interface WriteCapture {
  Outcome run(Run run) throws SQLException;
}
