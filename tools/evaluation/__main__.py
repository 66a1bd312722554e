"""Prints the evaluation's tables as Markdown, and writes its plots."""

import argparse
from pathlib import Path

from . import corpus, measurements, plots
from .study import Study


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tools.evaluation",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--model", default="distilbert/distilgpt2", help="a causal model's name or folder")
    add("--text", type=Path, help=f"human prose, in place of Debian's {corpus.PACKAGE}")
    add("--prompts", type=int, default=50, help="texts for each watermark and temperature")
    add("--length", type=int, default=200, help="tokens in each text")
    add("--cache", type=Path, default=".cache/evaluation", help="keeps the generated texts")
    add("--plots", type=Path, default="docs/images", help="receives the plots")
    arguments = parser.parse_args()
    if arguments.prompts < 2:
        parser.error("--prompts must be at least 2")
    if not 32 <= arguments.length <= 1000:
        parser.error("--length must be from 32 to 1000")
    if arguments.text and not arguments.text.is_file():
        parser.error(f"--text: {arguments.text} is not a file")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    for folder in (arguments.cache, arguments.plots):
        folder.mkdir(parents=True, exist_ok=True)
    text = arguments.text or corpus.fetch(arguments.cache)
    study = Study(arguments.model, text, arguments.prompts, arguments.length, arguments.cache)

    lengths, edits = measurements.by_length(study), measurements.after_edits(study)
    plots.plot_lengths(lengths, list(edits), arguments.plots / "evaluation-length.png")
    plots.plot_edits(edits, arguments.plots / "evaluation-edits.png")
    print(measurements.length_table(study, lengths), measurements.edit_table(edits), sep="\n")
    for measure in (
        measurements.without_loops,
        measurements.spans,
        measurements.reencoding,
        measurements.false_positives,
        measurements.quality,
        measurements.weights,
    ):
        print(measure(study), flush=True)


if __name__ == "__main__":
    main()
