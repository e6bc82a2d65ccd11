insert into book (id, price) values (7, 10);
