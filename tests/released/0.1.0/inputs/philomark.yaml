key: 42
tokenizer: tokenizer.json
