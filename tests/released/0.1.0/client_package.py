"""A program written against the Python package of release 0.1.0. It prints what it gets as JSON.

It runs in a copy of its folder. With `--store`, it writes what the package lets a user store.
"""

import copy
import dataclasses
import json
import os
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np

import philomark
from philomark import Config, Detector, Sampler, Tokenizer

VOCAB = 64
RING = "stored/config/philomark.yaml"
os.environ["PINNED_SECRET"] = Path("stored/config/secret.hex").read_text()
os.environ["PINNED_KEY"] = "42"


def logits_at(position, rows=1):
    """The model: multiples of 1/16 below 4, which float16 holds exactly."""
    cells = np.arange(rows * VOCAB).reshape(rows, VOCAB) + 3
    return (cells * cells * (2 * position + 7) % 61 / 16).astype(np.float32)


def generate(sampler, length, slot=0):
    return [int(sampler.step(logits_at(i), slots=[slot])[0]) for i in range(length)]


def mark(config, length=40):
    sampler = Sampler(config, VOCAB)
    sampler.start(0, [5, 6], 1)
    return generate(sampler, length)


def raised(call, *arguments, **keywords):
    """The public classes of what the call raises."""
    try:
        call(*arguments, **keywords)
    except Exception as error:
        ours = ["Error", "FileError", "InputError", "RowError", "StateError"]
        kinds = [getattr(philomark, name) for name in ours]
        kinds += [OSError, RuntimeError, TypeError, ValueError]
        return {kind.__name__: True for kind in kinds if isinstance(error, kind)}
    return "nothing"


def without_folder(text):
    return text.replace(os.getcwd(), "$FOLDER")


def store():
    """A pickle holds absolute paths, so this one takes its keys from variables."""
    retired = {"name": "retired", "key_env": "PINNED_KEY", "algorithm": "dual_key_gumbel"}
    current = {"name": "current", "secret_env": "PINNED_SECRET", "key_label": "pickled"}
    config = Config(profiles=[retired, current], active="current", sampling={"top_p": 0.9})
    Path("stored/config.pickle").write_bytes(pickle.dumps(config))

    exclusions = "stored/calibrated/exclusions.bin"
    config = Config.load("stored/init/philomark.yaml", tokenizer="inputs", exclusions=exclusions)
    described = repr(config).removeprefix("<philomark.Config ").removesuffix(">")
    Path("stored/described.json").write_text(without_folder(described) + "\n")


def configs():
    described = Path("stored/described.json").read_text().replace("$FOLDER", os.getcwd())
    Path("described.json").write_text(described)
    unpickled = pickle.loads(Path("stored/config.pickle").read_bytes())
    made = {
        "keywords": Config(key=42, context_width=3, strip_token_ids=[0], sampling={"top_k": 9}),
        "ring": Config.load(RING),
        "overridden": Config.load(Path(RING), p_value_threshold=0.001),
        "init": Config.load("stored/init/philomark.yaml"),
        "keygen": Config(secret_file="stored/keygen.secret"),
        "described": Config.load("described.json"),
        "unpickled": unpickled,
        "pickled again": pickle.loads(pickle.dumps(copy.deepcopy(unpickled))),
    }
    return {
        name: {
            "settings": json.loads(without_folder(json.dumps(config.settings))),
            "active": config.profile["name"],
            "fingerprint": config.fingerprint(),
            "tokens": (tokens := mark(config)),
            "result": Detector(config).detect(tokens),
        }
        for name, config in made.items()
    }


def slots(config):
    sampler = Sampler(
        config, VOCAB, 2, 100, "scalar", num_valid_tokens=60, max_draft=4, threads=2, device=None
    )
    assert sampler.memory_size > 0
    shape = [sampler.vocab_size, sampler.max_batch, sampler.max_length, sampler.backend]
    filters = {"temperature": 0.8, "top_k": 30, "top_p": 0.9, "min_p": 0.02}
    penalties = {"repetition_penalty": 1.1, "frequency_penalty": 0.2, "presence_penalty": 0.3}
    sampler.start(slot=0, prompt=np.array([1, 2]), seed=3, **filters, **penalties)
    generate(sampler, 12)
    sampler.append(slot=0, token_ids=[1, 2, 3])
    sampler.rollback(slot=0, count=1)
    sampler.fork(source=0, target=1, seed=4)
    sampler.update(slot=1, watermark=False, max_tokens=20, stop_token_ids=[59])
    for position in range(3):
        sampler.step(logits_at(position, rows=2).astype(np.float16))
    chances = sampler.step(logits_at(0, 2), from_probabilities=True, return_probabilities=True)
    got = {"shape": shape, "from probabilities": chances}
    got["histories"] = [sampler.history(slot=0), sampler.history(slot=1)]
    got["counts"] = [sampler.counts(slot=0), sampler.counts(slot=1)]

    sampler.release(slot=1)
    try:
        sampler.step(logits=logits_at(0, rows=2))
    except philomark.RowError as error:
        got["failed row"] = [[status.name for status in error.statuses], error.result]
    sampler.check()
    return got


def speculation(config):
    sampler = Sampler(config=config, vocab_size=VOCAB, max_batch=2, max_length=50, backend="auto")
    for slot in range(2):
        sampler.start(slot, seed=slot)
        sampler.append(slot, [1, 2, 3, 4, 8, 1, 2])
    draft = sampler.draft(slot=0, max_ngram=2, max_draft=3)
    logits = logits_at(0, rows=4)
    logits[0, draft[0]] = 50
    limits = {"budget": 10, "caps": [3, 2], "remaining": [9, 9], "prefill": [0, 0]}
    drafts, counts = sampler.draft_batch(slots=[0, 1], max_ngram=2, max_draft=3, **limits)
    return {
        "draft": draft,
        "draft_batch": [drafts, counts],
        "verify": sampler.verify(slot=0, draft=draft, logits=logits),
        "verify_batch": sampler.verify_batch(
            drafts=drafts[1:], logits=logits[None], draft_counts=counts[1:], slots=[1]
        ),
    }


def detection(config):
    detector = Detector(config=config)
    text = json.loads(Path("inputs/answers.jsonl").read_text().splitlines()[5])["text"]
    ids = mark(config)
    scored, refused = detector.detect_batch([ids, [1, -1, 2]], return_errors=True)
    assert isinstance(scored, philomark.Result) and isinstance(refused, philomark.InputError)
    return {
        "text": detector.detect(ids_or_text=text),
        "bytes": detector.detect(text.encode()),
        "spans": detector.detect(text, spans=True),
        "weights": detector.detect(np.array(ids), weights=np.arange(len(ids)) % 3),
        "batch": detector.detect_batch(answers=[ids, "", text], spans=True, threads=2),
        "weighted batch": detector.detect_batch([ids[:3], ids], weights=[[1, 2, 3], None]),
    }


def tokenizing():
    tokenizer = Tokenizer(path="inputs/tokenizer.json")
    return {
        "vocab_size": tokenizer.vocab_size,
        "encode": tokenizer.encode(text="in the cafe\u0301<end>"),
        "offsets": tokenizer.encode_with_offsets(text="the café".encode()),
        "decode": tokenizer.decode(token_ids=[258, 195, 262]),
    }


def refusals(config):
    sampler = Sampler(config, VOCAB)
    return {
        "absent file": raised(Config.load, "absent.yaml"),
        "unknown setting": raised(Config, key=1, no_such=1),
        "inline key in a pickle": raised(pickle.dumps, config),
        "slot not started": raised(sampler.append, 0, [1]),
        "row not started": raised(sampler.step, logits_at(0)),
        "bad temperature": raised(sampler.start, 0, temperature=-1),
        "negative id": raised(Detector(config).detect, [1, -1, 2]),
    }


def plain(value):
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else value.tolist()


def main():
    warnings.simplefilter("ignore")
    if "--store" in sys.argv:
        return store()
    assert philomark.__version__ and "scalar" in philomark.backends()
    config = Config.load("inputs/philomark.yaml")
    got = {
        "names": dict.fromkeys(philomark.__all__, True),
        "row statuses": {status.name: status.value for status in philomark.RowStatus},
        "configs": configs(),
        "slots": slots(config),
        "speculation": speculation(config),
        "detection": detection(config),
        "tokenizing": tokenizing(),
        "refusals": refusals(config),
    }
    return print(json.dumps(got, default=plain))


main()
