"""How far one key pushes a choice between Yes and No, over many different questions."""

import statistics
from dataclasses import dataclass

import torch
from tqdm import tqdm

from ..transformers._chat import user_turn
from .figures import Table
from .generation import Job
from .model import Batch
from .ours import Philomark
from .prompts import YES_NO_QUESTIONS, read_text
from .study import Study

KEYS = 20
REASON_LENGTH = 30
SHARED_CONTEXT = "\n\nSo, in a single word, my final answer to this question is:"

# By place in the answer and way of sampling: the percentage of Yes under each key.
TiltResults = dict[str, dict[str, list[float]]]


@dataclass(frozen=True)
class Choice:
    prompt: list[int]
    answer: list[int]  # so far
    logits: torch.Tensor  # of Yes and No alone
    yes: int


def _choices(
    study: Study, prompts: list[list[int]], answers: list[list[int]], words: tuple[str, str]
) -> list[Choice]:
    yes, no = (_first_token(study, word) for word in words)
    texts = [prompt + answer for prompt, answer in zip(prompts, answers, strict=True)]
    study.model.check_room(max(map(len, texts)))
    size = study.generator.batch_size
    logits = torch.cat(
        [Batch(study.model, texts[i : i + size]).logits for i in range(0, len(texts), size)]
    )
    narrowed = torch.full_like(logits, -torch.inf)
    narrowed[:, [yes, no]] = logits[:, [yes, no]]
    return [Choice(*parts, yes) for parts in zip(prompts, answers, narrowed, strict=True)]


def _first_token(study: Study, word: str) -> int:
    """The first token of a word that is more than its leading space."""
    return next(t for t in study.model.encode(word) if study.model.decode([t]).strip())


def _percent_yes(study: Study, method: Philomark, choices: list[Choice], key: int) -> float:
    yeses = 0
    for number, choice in enumerate(choices):
        length, seed = len(choice.answer) + 1, key * len(choices) + number
        sampler = method.start(
            Job(method, choice.prompt, study.usual_temperature, length, key, seed)
        )
        sampler.append(0, choice.answer)
        yeses += int(sampler.step(choice.logits[None])[0]) == choice.yes
    return 100 * yeses / len(choices)


def yes_or_no(study: Study) -> tuple[Table, TiltResults]:
    questions = read_text(YES_NO_QUESTIONS).splitlines()

    def asked(instruction: str) -> list[list[int]]:
        return [study.model.prompt(user_turn(f"{q} {instruction}")) for q in questions]

    direct, reasoned = asked("Answer Yes or No."), asked("Weigh both sides before you decide.")
    jobs = [
        Job(study.unmarked, prompt, study.usual_temperature, REASON_LENGTH, 1, seed)
        for seed, prompt in enumerate(reasoned)
    ]
    shared = study.model.encode(SHARED_CONTEXT)
    reasons = [sample.tokens + shared for sample in study.generator.run(jobs, "reasons")]
    # Appended tokens do not end an opening, so this stands for an answer that is past its own.
    past_opening = study.ours.varied(study.ours.name, opening_nats=0)
    places = {
        "The first token": (
            _choices(study, direct, [[] for _ in direct], ("Yes", "No")),
            [study.unmarked, study.ours, study.other_opening],
        ),
        "After a shared context": (
            _choices(study, reasoned, reasons, (" Yes", " No")),
            [study.unmarked, past_opening],
        ),
    }

    results: TiltResults = {}
    rows = []
    for place, (choices, methods) in tqdm(places.items(), "choices"):
        results[place] = {}
        for method in methods:
            shares = [_percent_yes(study, method, choices, key) for key in range(1, KEYS + 1)]
            results[place][method.name] = shares
            figures = statistics.mean(shares), min(shares), max(shares)
            rows.append([place, method.name, *(f"{figure:.0f}%" for figure in figures)])
    columns = ["Place", "Sampling", "Yes, all keys", "Lowest key", "Highest key"]
    note = (
        f"{len(questions)} questions under each of {KEYS} keys, at temperature "
        f"{study.usual_temperature}, with only Yes and No allowed. The unmarked rows show the "
        "spread of chance; an opening draws the same tokens as they do, from the same seeds. The "
        "shared context is one closing sentence, after the model's reasons."
    )
    return Table("How far one key tilts a choice", columns, rows, note), results
