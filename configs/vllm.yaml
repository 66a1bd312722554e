# Detects text that vLLM marked. vLLM takes a raw 64-bit key, so give the same number here.
# To go the other way, `philomark export-vllm` prints a config as --watermark-config JSON.
key_env: WATERMARK_KEY        # decimal or 0x; key_file works too

# These must equal the server's. They are vLLM's defaults.
prf: philox
algorithm: gumbel
context_width: 4

opening_nats: 5               # for marking with philomark; vLLM and detection ignore it
tokenizer: model              # the folder that holds the model's tokenizer.json
