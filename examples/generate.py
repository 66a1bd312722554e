"""Write marked and unmarked text from a Hugging Face model, for `philomark detect` to tell apart.

python examples/generate.py --model distilbert/distilgpt2 --config philomark.yaml --out texts
philomark detect -c philomark.yaml --tokenizer texts/tokenizer.json texts/*.jsonl
"""

import argparse
import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import philomark
import philomark.transformers

PROMPTS = [
    "The lighthouse keeper wrote in her log that",
    "Bread rises because",
    "On the last day of the harvest, the village",
    "The city council voted on Tuesday to",
    "A good map of the night sky should",
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", required=True, help="a causal language model's name or folder")
    parser.add_argument("--config", type=Path, default=Path("philomark.yaml"))
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    parser.add_argument("--tokens", type=int, default=200, help="the length of each text")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    config = philomark.Config.load(arguments.config)
    tokenizer = AutoTokenizer.from_pretrained(arguments.model, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = AutoModelForCausalLM.from_pretrained(arguments.model).to(device)

    inputs = tokenizer(PROMPTS, padding=True, return_tensors="pt").to(device)
    settings = {
        "do_sample": True,
        "top_k": 0,
        "top_p": 0.95,
        "min_new_tokens": arguments.tokens,
        "max_new_tokens": arguments.tokens,
        "pad_token_id": tokenizer.pad_token_id,
    }
    outputs = {
        "marked": philomark.transformers.generate(model, config, **inputs, **settings),
        "unmarked": model.generate(**inputs, **settings),
    }

    arguments.out.mkdir(parents=True, exist_ok=True)
    # transformers may override the model's tokenizer.json; this is the one in effect.
    tokenizer.backend_tokenizer.save(str(arguments.out / "tokenizer.json"))
    for name, sequences in outputs.items():
        answers = sequences[:, inputs["input_ids"].shape[1] :]
        texts = tokenizer.batch_decode(answers, skip_special_tokens=True)
        with (arguments.out / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            for number, (prompt, text) in enumerate(zip(PROMPTS, texts, strict=True), 1):
                record = {"id": f"{name}-{number}", "prompt": prompt, "text": text}
                print(json.dumps(record), file=file)


if __name__ == "__main__":
    try:
        main()
    except (philomark.Error, OSError) as error:
        sys.exit(f"generate.py: {error}")
