tables: [shelf]
