package io.afterimage.spring;

import io.afterimage.AuditContext;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.PreUpdate;

@Entity
class Book {
  @Id int id;
  String title;

  Book() {}

  Book(int id, String title) {
    this.id = id;
    this.title = title;
  }

  @PreUpdate
  void opensAScopeInTheMiddleOfAFlush() {
    AuditContext.named("listener").open().close();
  }
}
