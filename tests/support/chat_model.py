"""SmolLM2-135M-Instruct, the real chat model that tests draw text from."""

import pytest
import torch
import transformers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def load_tokenizer():
    try:
        return transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    except OSError as error:
        pytest.skip(f"{MODEL} could not be downloaded: {error}")


def load_model():
    return transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)


def chats(tokenizer, prompts):
    return tokenizer.apply_chat_template(
        [[{"role": "user", "content": prompt}] for prompt in prompts],
        add_generation_prompt=True,
        padding=True,
        return_dict=True,
        return_tensors="pt",
    )
