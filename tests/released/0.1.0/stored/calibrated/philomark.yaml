key: 42
tokenizer: ../../inputs
exclusions: exclusions.bin
