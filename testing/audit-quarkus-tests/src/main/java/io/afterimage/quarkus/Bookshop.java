package io.afterimage.quarkus;

import jakarta.enterprise.context.ApplicationScoped;
import jakarta.persistence.EntityManager;
import jakarta.transaction.Transactional;

@ApplicationScoped
class Bookshop {
  private final EntityManager entities;

  Bookshop(EntityManager entities) {
    this.entities = entities;
  }

  @Transactional
  void reprice(int id, int price) {
    entities.find(Book.class, id).price = price;
  }
}
