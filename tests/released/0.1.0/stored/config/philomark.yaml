# Every setting of release 0.1. The secret is public: never use it.
secret_file: secret.hex
key_label: default
name: default
algorithm: gumbel
alpha: 0.1
prf: philox
context_width: 4
deduplicate_contexts: single_turn
deduplicate_contexts_max_history: 8192
sampling:
  temperature: 0.8
  top_k: 50
  top_p: 0.95
  min_p: 0.01
  repetition_penalty: 1.1
  frequency_penalty: 0.0
  presence_penalty: 0.0
tokenizer: null
p_value_threshold: 0.01
min_scored_tokens: 32
deduplicate_scores: true
strip_token_ids: [50256]
exclusions: null
profiles:
  - {name: retired, key: 0x2a, algorithm: dual_key_gumbel, context_width: 2}
  - {name: current, exclusions: exclusions.bin}
active: current
