# A chat service, where asking again should give another answer.
secret_env: PHILOMARK_SECRET  # at least 32 hex digits

# Plain gumbel gives one answer for each prompt. With two keys, the request's seed picks one at
# each step, so answers vary; detection then needs somewhat more text.
algorithm: dual_key_gumbel
alpha: 0.1                    # the second key's share of the steps

deduplicate_contexts: all     # a context from an earlier turn is drawn unmarked too
sampling: {temperature: 0.8, top_p: 0.95}

tokenizer: tokenizer.json
p_value_threshold: 1.0e-6     # for scanning many texts: 1 false alarm in a million
