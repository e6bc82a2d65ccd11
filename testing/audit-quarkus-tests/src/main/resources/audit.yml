tables: [book]
