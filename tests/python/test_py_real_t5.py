"""From flan-t5-small's logits to a verdict on its text. Run with -rP to see the figures."""

from functools import partial

import pytest
import torch
import transformers

import philomark
from philomark.transformers import generate

pytestmark = pytest.mark.slow

MODEL = "google/flan-t5-small"
SUBJECTS = ["farmer", "senator", "doctor", "pilot", "teacher", "painter", "sailor", "judge"]
LENGTH = 60


@pytest.fixture(scope="module")
def tokenizer():
    try:
        return transformers.AutoTokenizer.from_pretrained(MODEL)
    except OSError as error:
        pytest.skip(f"{MODEL} could not be downloaded: {error}")


def stories(run, tokenizer):
    prompts = [f"Write a long story about a {subject}." for subject in SUBJECTS]
    inputs = tokenizer(prompts, padding=True, return_tensors="pt")
    torch.manual_seed(0)
    ids = run(**inputs, do_sample=True, min_new_tokens=LENGTH, max_new_tokens=LENGTH)
    return tokenizer.batch_decode(ids, skip_special_tokens=True)


def test_marked_text_is_found_and_unmarked_text_is_not(tokenizer, config):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    marked = stories(partial(generate, model, config), tokenizer)
    unmarked = stories(model.generate, tokenizer)

    published = transformers.utils.cached_file(MODEL, "tokenizer.json")
    detector = philomark.Detector(philomark.Config(key=42, tokenizer=published))
    results = detector.detect_batch(marked + unmarked)
    print("log10_p:", *(f"{result.log10_p:.1f}" for result in results))
    assert [result.p_value <= 1e-6 for result in results] == [True] * 8 + [False] * 8
    assert all(result.num_scored_tokens > LENGTH / 2 for result in results)
