key: 42
