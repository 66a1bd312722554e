# Marking and detection both read this file. Paths are relative to it.

# Whoever has the secret can detect the mark, and forge it. Keep it out of version
# control, and keep a copy: without it, text that was marked cannot be detected.
secret_file: philomark.secret

# To detect the mark in text, name the model's tokenizer.json, or the folder that
# holds it. Token ids need none.
# tokenizer: tokenizer.json

# The mark. Text is detected only under the settings that it was marked with.
algorithm: gumbel  # dual_key_gumbel gives varied answers to one prompt
context_width: 4   # tokens that seed each draw, 1 to 64; fewer survive edits better
deduplicate_contexts: single_turn  # a repeated context is drawn unmarked; or none, all

# Defaults for generation. Greedy decoding (temperature 0) cannot carry a mark.
sampling:
  temperature: 1.0
  top_k: 0
  top_p: 1.0
  min_p: 0.0

# Verdicts.
p_value_threshold: 0.01  # the share of unmarked texts that chance alone will flag
min_scored_tokens: 32    # below this, a text that is not flagged is too_short
# strip_token_ids: [50256]  # such as BOS, EOS and padding; removed from both ends
# exclusions: philomark.exclusions  # boilerplate, learned by `philomark calibrate`

# To rotate keys, make a secret with `philomark keygen` and list both. Detection
# tries every profile, and marking uses the active one.
# profiles:
#   - {name: first, secret_file: philomark.secret}
#   - {name: second, secret_file: second.secret}
# active: second
