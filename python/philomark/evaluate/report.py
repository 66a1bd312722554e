"""Runs the measurements in turn, and writes their tables and plots."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from .._config import Config
from .._sampler import require_markable
from . import plots, robustness, side_effects, strength, tilt, variety, weights
from .arguments import FILTERS
from .corpus import Corpus
from .figures import Table, as_plain_markdown
from .generation import Generator
from .model import Model, check_batching
from .prompts import SHIPPED_PROMPTS, read_prompts
from .study import Scope, Study


def _method(study: Study) -> Table:
    mark = {name: value for name, value in study.ours.settings.items() if name != "sampling"}
    template = "its chat template" if study.model.tokenizer.chat_template else "no chat template"
    rows = [
        ["Model", f"{as_plain_markdown(study.model.name)}, with {template}"],
        ["Prompts", f"{len(study.prompts)}, answered in at most {study.scope.length} tokens"],
        ["Keys", f"{study.scope.keys} throwaway keys, in turn"],
        *(
            [part, ", ".join(f"`{name}: {value}`" for name, value in settings.items())]
            for part, settings in (("Mark", mark), ("Sampling", study.sampling))
        ),
    ]
    note = "Intervals are 95%. Answers are detected from their text, without the prompt."
    if study.ring_size > 1:
        note += (
            f" Only the active profile is tried; the whole ring multiplies p by {study.ring_size}."
        )
    return Table("Method", ["Part", "What was used"], rows, note)


def _tables(
    study: Study, human: Corpus | None, weigher: Model | None, out: Path
) -> Iterator[Table]:
    yield _method(study)
    study.generate()
    table, kinds = strength.by_kind(study)
    plots.plot_kinds(kinds, study.thresholds, out / "evaluation-kinds.png")
    yield table
    table, lengths = strength.by_length(study)
    plots.plot_lengths(lengths, study.thresholds, out / "evaluation-length.png")
    yield table
    if study.ours.settings["opening_nats"]:
        yield strength.cost_of_opening(study)
    yield variety.regenerated(study)
    table, tilts = tilt.yes_or_no(study)
    plots.plot_tilt(tilts, out / "evaluation-tilt.png")
    yield table
    table, edits = robustness.after_edits(study, human)
    plots.plot_edits(edits, study.thresholds, out / "evaluation-edits.png")
    yield table
    yield robustness.reencoding(study)
    yield side_effects.quality(study)
    if human:
        yield robustness.passages(study, human)
        yield side_effects.false_positives(study, human)
    if weigher:
        yield weights.weighted(study, weigher)


def write_report(arguments: argparse.Namespace) -> None:
    """Reads every input before it generates, so that a mistake costs no time."""
    prompts = read_prompts(arguments.prompts or SHIPPED_PROMPTS)
    config = Config.load(arguments.config) if arguments.config else Config(key=0, opening_nats=5)
    require_markable(config)
    model = Model(arguments.model)
    check_batching(model)
    host_length = max(robustness.HOST_LENGTH, 5 * arguments.length)
    human = Corpus(arguments.human, model, host_length) if arguments.human else None
    weigher = Model(arguments.weights) if arguments.weights else None
    if weigher:
        weights.check_weigher(weigher, model)
    filters = {name: value for name in FILTERS if (value := getattr(arguments, name)) is not None}
    scope = Scope(
        arguments.temperatures,
        filters,
        arguments.length,
        arguments.answers,
        arguments.keys,
        arguments.peers,
    )
    study = Study(Generator(model, arguments.batch, arguments.cache), config, prompts, scope)

    for folder in filter(None, (arguments.out, arguments.cache)):
        folder.mkdir(parents=True, exist_ok=True)
    with (arguments.out / "report.md").open("w", encoding="utf-8") as report:
        for table in _tables(study, human, weigher, arguments.out):
            print(table, file=report, flush=True)
            print(table, flush=True)
