"""What weights from a second model add to detection."""

from tqdm import tqdm

from ..transformers import entropy_weights, surprise_weights
from ..transformers._chat import user_turn
from .figures import Detected, Table
from .model import Model
from .study import Study


def check_weigher(weigher: Model, model: Model) -> None:
    if weigher.tokenizer.get_vocab() != model.tokenizer.get_vocab():
        raise ValueError(f"--weights: {weigher.name} does not have the tokenizer of {model.name}")


def weighted(study: Study, weigher: Model) -> Table:
    """Neither kind of weight knows the prompt. Entropy weights are told the temperature."""
    network, no_prompt = weigher.network, weigher.prompt(user_turn(""))
    rows = []
    for temperature in sorted(study.temperatures):
        log10_ps: dict[str, list[float]] = {"none": [], "entropy": [], "surprise": []}
        replies = study.replies(study.ours, temperature)
        for reply in tqdm(replies, f"weights at {temperature}", mininterval=2):
            ids, detector = reply.read, study.ours.detector(reply.key)
            for name, weights in {
                "none": None,
                "entropy": entropy_weights(network, ids, prompt=no_prompt, temperature=temperature),
                "surprise": surprise_weights(network, ids, prompt=no_prompt),
            }.items():
                log10_ps[name].append(detector.detect(ids, weights=weights).log10_p)
        plain = sum(log10_ps["none"])
        for name, values in log10_ps.items():
            found = Detected(values, study.thresholds)
            gain = f"{sum(values) / plain:.2f}" if plain else "no evidence"
            rows.append([temperature, name, found, f"{found.evidence.value:.1f}", gain])
    columns = ["Temperature", "Weights", "Found", "Mean -log10 p", "Times that of none"]
    return Table(f"Weights: {study.legend}", columns, rows)
