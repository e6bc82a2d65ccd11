tables:
  book:
  customer:
    capture: trigger
    mask: [card_number]
