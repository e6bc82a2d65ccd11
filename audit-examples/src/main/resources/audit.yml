tables:
  book:
