"""Write marked and unmarked text from a Hugging Face model, for `philomark detect` to tell apart.

python examples/generate.py --model HuggingFaceTB/SmolLM2-135M-Instruct --out texts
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

QUESTIONS = [
    "Tell a story about a lighthouse keeper.",
    "Why does bread rise, and what can go wrong?",
    "Describe the last day of the harvest in a village.",
    "Write a letter to the city council about the need for a new park.",
    "What should a beginner know before a night of stargazing?",
]
# For a model with no chat template, which only continues text.
BEGINNINGS = [
    "The lighthouse keeper wrote in her log that",
    "Bread rises because",
    "On the last day of the harvest, the village",
    "The city council voted on Tuesday to",
    "A good map of the night sky should",
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", required=True, help="a chat or base model's name or folder")
    parser.add_argument("--config", type=Path, default=Path("philomark.yaml"))
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    parser.add_argument("--tokens", type=int, default=200, help="the most tokens in each text")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    config = philomark.Config.load(arguments.config)
    tokenizer = AutoTokenizer.from_pretrained(arguments.model, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    # Most CPUs are many times slower in 16 bits.
    device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", torch.float32)
    model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=dtype).to(device)

    settings = {
        "do_sample": True,
        "top_k": 0,
        "top_p": 0.95,
        "max_new_tokens": arguments.tokens,
        "pad_token_id": tokenizer.pad_token_id,
    }
    if tokenizer.chat_template:
        prompts = QUESTIONS
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
        ).to(device)
    else:
        prompts = BEGINNINGS
        inputs = tokenizer(prompts, padding=True, return_tensors="pt").to(device)
        settings["min_new_tokens"] = arguments.tokens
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
            for number, (prompt, text) in enumerate(zip(prompts, texts, strict=True), 1):
                record = {"id": f"{name}-{number}", "prompt": prompt, "text": text}
                print(json.dumps(record), file=file)


if __name__ == "__main__":
    try:
        main()
    except (philomark.Error, OSError) as error:
        sys.exit(f"generate.py: {error}")
