package io.afterimage.micronaut;

import io.micronaut.http.annotation.Controller;
import io.micronaut.http.annotation.Post;
import io.micronaut.scheduling.TaskExecutors;
import io.micronaut.scheduling.annotation.ExecuteOn;
import io.micronaut.security.annotation.Secured;
import io.micronaut.security.rules.SecurityRule;

@Controller("/books")
@Secured(SecurityRule.IS_AUTHENTICATED)
@ExecuteOn(TaskExecutors.BLOCKING)
class Bookshop {
  private final Books books;

  Bookshop(Books books) {
    this.books = books;
  }

  @Post("/{id}/price/{price}")
  void reprice(int id, int price) {
    books.update(new Book(id, price));
  }
}
