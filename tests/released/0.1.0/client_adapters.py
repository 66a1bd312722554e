"""A program written against the adapters of release 0.1.0. It prints what it gets as JSON.

The model has no random weights, so the tokens do not depend on the version of torch.
"""

import inspect
import json
import warnings

import torch
import transformers

import philomark

VOCAB = 16


def fixed_model():
    """A GPT-2 whose logits are 0, 1/8, 2/8 and so on, whatever came before."""
    shape = {"vocab_size": VOCAB, "n_embd": 4, "n_layer": 1, "n_head": 1, "n_positions": 64}
    special = {"bos_token_id": None, "eos_token_id": None}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**shape, **special)).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.zero_()
        model.transformer.ln_f.bias[0] = 1
        model.lm_head.weight[:, 0] = torch.arange(VOCAB) / 8
    return model


def main():
    warnings.simplefilter("ignore")
    adapter, model = philomark.transformers, fixed_model()
    config = philomark.Config(key=42)
    prompt = torch.tensor([[1, 2, 3]])
    plain = adapter.generate(model, config, prompt, max_new_tokens=16)
    settings = {"num_valid_tokens": 14, "temperature": 0.8, "top_k": 10, "max_new_tokens": 16}
    filtered = adapter.generate(model=model, config=config, inputs=prompt, **settings)
    weights = adapter.entropy_weights(model=model, token_ids=[4, 5], prompt=[1], temperature=0.5)

    # Starting Ray takes long, and test_py_ray.py does. This holds the call to its form.
    options = {"text_column": "a", "tokens_column": "b", "spans": True, "prefix": "c"}
    signature = inspect.signature(philomark.ray.detect)
    call = signature.bind(None, config)
    call.apply_defaults()
    signature.bind(dataset=None, config=config, batch_size=8, num_cpus=1, **options)
    got = {
        "plain": plain.tolist(),
        "filtered": filtered.tolist(),
        "weights": weights.round(4).tolist(),
        "defaults for Ray": {name: call.arguments[name] for name in [*options, "batch_size"]},
    }
    print(json.dumps(got))


main()
