package io.afterimage.micronaut;

import io.micronaut.data.jdbc.annotation.JdbcRepository;
import io.micronaut.data.model.query.builder.sql.Dialect;
import io.micronaut.data.repository.GenericRepository;

@JdbcRepository(dialect = Dialect.H2)
interface Books extends GenericRepository<Book, Integer> {
  void save(Book book);

  void update(Book book);
}
