# A chat service, where asking again should give another answer.
secret_env: PHILOMARK_SECRET  # at least 32 hex digits

opening_nats: 5               # an answer starts unmarked, so the key does not decide it

# With two keys, the request's seed picks one at each step, so answers can part after their
# openings too. Detection then needs somewhat more text than with plain gumbel.
algorithm: dual_key_gumbel
alpha: 0.1                    # the second key's share of the steps

deduplicate_contexts: all     # a context from an earlier turn is drawn unmarked too
sampling: {temperature: 0.8, top_p: 0.95}

tokenizer: tokenizer.json
repair_text: true             # answers come back quoted, wrapped and pasted
p_value_threshold: 1.0e-6     # for scanning many texts: 1 false alarm in a million
