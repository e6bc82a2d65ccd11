package io.afterimage.jdbc.clients;

import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.SecondaryTable;
import jakarta.persistence.Table;
import jakarta.persistence.Version;

/** Hibernate entities with identity keys, versions, joined inheritance and a secondary table. */
final class Zoo {
  static final Class<?>[] ENTITIES = {Ticket.class, Keeper.class, Animal.class, Bird.class};
  static final String[] TABLES = {"ticket", "keeper", "keeper_bio", "animal", "bird"};

  private Zoo() {}

  @Entity(name = "Ticket")
  @Table(name = "ticket")
  static class Ticket {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;

    @Version int version;
    int price;
  }

  @Entity(name = "Keeper")
  @Table(name = "keeper")
  @SecondaryTable(name = "keeper_bio")
  static class Keeper {
    @Id long id;
    String name;

    @Column(table = "keeper_bio")
    String bio;

    Keeper() {}

    Keeper(long id, String name, String bio) {
      this.id = id;
      this.name = name;
      this.bio = bio;
    }
  }

  @Entity(name = "Animal")
  @Table(name = "animal")
  @Inheritance(strategy = InheritanceType.JOINED)
  static class Animal {
    @Id long id;
    int weight;
  }

  @Entity(name = "Bird")
  @Table(name = "bird")
  static class Bird extends Animal {
    int span;

    Bird() {}

    Bird(long id) {
      this.id = id;
    }
  }
}
