module shop {
  requires com.h2database;
  requires io.afterimage;
  requires io.afterimage.jdbc;
  requires java.naming;
  requires java.sql;

  // An automatic module cannot say what it needs, so the application says it for Afterimage.
  requires com.fasterxml.jackson.dataformat.yaml;
  requires java.sql.rowset;
  requires org.slf4j;
}
