# A chat service, where asking again should give another answer.
secret_env: PHILOMARK_SECRET  # at least 32 hex digits

opening_nats: 5               # an answer starts unmarked, so the key does not decide it
deduplicate_contexts: all     # a context from an earlier turn is drawn unmarked too
sampling: {temperature: 0.8, top_p: 0.95}

tokenizer: tokenizer.json
p_value_threshold: 1.0e-6     # for scanning many texts: 1 false alarm in a million
