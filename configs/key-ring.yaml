# Key rotation. New text is marked with the active profile, and detection tries them all.
# Each profile inherits the top level, and overrides what it names.
secret_file: philomark.secret
tokenizer: tokenizer.json
opening_nats: 5
active: spring

profiles:
  - name: spring
    key_label: spring
  - name: winter              # the same secret, but another key
    key_label: winter
  - name: old-model           # a secret, a width and a tokenizer of its own
    secret_file: retired.secret
    context_width: 2
    tokenizer: old-model/tokenizer.json
