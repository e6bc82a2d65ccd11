package io.afterimage.quarkus;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;

@Entity
public class Book {
  @Id int id;
  int price;
}
