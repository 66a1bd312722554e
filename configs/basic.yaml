# One key, with each setting but opening_nats at its default.
# docs/config.md explains them all.
# Paths are relative to this file. Make the secret with: philomark keygen philomark.secret
secret_file: philomark.secret
key_label: default            # another label gives another key from the same secret

# Marking and detection must agree on these.
prf: philox                   # as in vLLM; or blake2s-philox-v2: see docs/versions.md
algorithm: gumbel             # or, with philox, dual_key_gumbel
context_width: 4              # 1 to 64; a wider context suffers more from edits

# Marking. An answer starts unmarked, until its choices add up to this many nats.
opening_nats: 5               # with 0, the key decides how answers begin
# A context that was seen before is drawn unmarked, which breaks loops.
deduplicate_contexts: single_turn         # none, single_turn, or all to search the prompt too
deduplicate_contexts_max_history: 8192    # null for no limit
sampling: {temperature: 1.0, top_k: 0, top_p: 1.0, min_p: 0.0}

# Detection.
tokenizer: null               # tokenizer.json, its folder or a GGUF file; only text needs it
p_value_threshold: 0.01       # flags 1 in 100 unmarked texts
min_scored_tokens: 32         # below this, a text that is not flagged is too_short
repair_text: false            # true also scores a text with the damage of copying undone
strip_token_ids: []           # such as BOS, EOS and padding
exclusions: null              # a file from philomark calibrate
