"""Whether asking again gives another answer."""

from itertools import combinations

from .figures import Share, Table
from .generation import Job
from .study import Study

MAX_PROMPTS = 24
REGENERATIONS = 5
LENGTH = 50


def regenerated(study: Study) -> Table:
    """Each prompt keeps its key, and each of its answers has a new seed."""
    stride = -(-len(study.prompts) // MAX_PROMPTS)
    prompts = [study.model.prompt(prompt.messages) for prompt in study.prompts[::stride]]
    methods = [study.unmarked, study.ours, study.other_opening]
    length = min(LENGTH, study.scope.length)
    jobs: list[Job] = []
    for method in methods:
        for number, prompt in enumerate(prompts):
            for _ in range(REGENERATIONS):
                key, seed = study.key_for(number), len(jobs)
                jobs.append(Job(method, prompt, study.usual_temperature, length, key, seed))
    samples = iter(study.generator.run(jobs, "regenerations"))

    rows = []
    for method in methods:
        groups = [[next(samples).tokens for _ in range(REGENERATIONS)] for _ in prompts]
        same = Share.of(a == b for group in groups for a, b in combinations(group, 2))
        distinct = sum(len(set(map(tuple, group))) for group in groups) / len(groups)
        pairs = f"{same.hits} of {same.trials} ({same.percent:.1f}%)"
        rows.append([method.name, pairs, f"{distinct:.1f}"])
    columns = ["Sampling", f"Pairs with the same first {length} tokens", "Distinct answers"]
    note = (
        f"{REGENERATIONS} answers to each of {len(prompts)} prompts, "
        f"at temperature {study.usual_temperature}."
    )
    return Table("Variety of regenerated answers", columns, rows, note)
