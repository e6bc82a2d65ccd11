package io.afterimage.jdbc.internal.dialect.mariadb;

/** What all plans of one DataSource share. */
record Toolkit(Connector connector, Sessions sessions, EntrySql entries, Stage stage) {}
