"""Detection on a Ray Dataset, with the C library in each worker. Needs `philomark[ray]`."""

import dataclasses
import functools
import os
import pickle
from typing import Any

import pyarrow as pa
import ray.data

from ._config import Config, StrPath
from ._detector import Detector, Result
from ._errors import InputError

__all__ = ["detect"]

_COLUMNS = {
    "verdict": pa.string(),
    "is_watermarked": pa.bool_(),
    "p_value": pa.float64(),
    "log10_p": pa.float64(),
    "score": pa.float64(),
    "num_scored_tokens": pa.int64(),
    "num_tokens": pa.int64(),
    "profile": pa.string(),
    "error": pa.string(),
}
_SPAN = pa.struct(
    {
        "token_start": pa.int64(),
        "token_end": pa.int64(),
        "log10_p": pa.float64(),
        "byte_start": pa.int64(),
        "byte_end": pa.int64(),
    }
)


@dataclasses.dataclass(frozen=True)
class _Job:
    """All that travels to a worker. It says where the keys are, and holds none."""

    config: str | bytes  # The path of a config file, or a pickled Config.
    fingerprint: str
    text_column: str
    tokens_column: str
    spans: bool
    prefix: str


class _Scorer:
    """A worker: adds the result columns to each batch."""

    def __init__(self, job: _Job) -> None:
        self._job = job

    # Made on first use, because Ray would report a failing constructor only as a dead actor.
    @functools.cached_property
    def _detector(self) -> Detector:
        source = self._job.config
        config = Config.load(source) if isinstance(source, str) else pickle.loads(source)
        if config.fingerprint() != self._job.fingerprint:
            raise InputError(
                "a worker's keys, settings, tokenizer or exclusions differ from the driver's"
            )
        return Detector(config)

    def _answers(self, batch: pa.Table) -> list[Any]:
        """Each row's ids, or failing those its text, or None."""
        wanted = (self._job.tokens_column, self._job.text_column)
        columns = [_values(batch[name]) for name in wanted if name in batch.column_names]
        if not columns:
            raise InputError(
                f"the dataset has neither {wanted[0]!r} nor {wanted[1]!r}; "
                f"its columns are {batch.column_names}"
            )
        if wanted[0] in batch.column_names and any(isinstance(v, str | bytes) for v in columns[0]):
            raise InputError(
                f"the column {wanted[0]!r} holds strings, not lists of token ids; "
                "parse it, or pass another tokens_column"
            )
        rows = zip(*columns, strict=True)
        return [next((value for value in row if value is not None), None) for row in rows]

    def _score(self, detector: Detector, answer: Any) -> dict[str, Any]:
        if answer is None:
            return {"verdict": "error", "error": "the row has neither text nor token ids"}
        try:
            return _row(detector.detect(answer, spans=self._job.spans))
        except (TypeError, ValueError) as error:
            return {"verdict": "error", "error": str(error)}

    def __call__(self, batch: pa.Table) -> pa.Table:
        detector = self._detector
        rows = [self._score(detector, answer) for answer in self._answers(batch)]
        columns = _COLUMNS | ({"spans": pa.list_(_SPAN)} if self._job.spans else {})
        for field, kind in columns.items():
            name = self._job.prefix + field
            if name in batch.column_names:
                raise InputError(f"the dataset already has a column {name!r}; pass a prefix")
            batch = batch.append_column(name, pa.array([row.get(field) for row in rows], kind))
        return batch


def _values(column: pa.ChunkedArray) -> list[Any]:
    # As bytes, a text is not decoded only to be encoded again, and bad UTF-8 fails its row alone.
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = column.cast(pa.large_binary())
    return list(column.to_pylist())


def _row(result: Result) -> dict[str, Any]:
    row = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    return row | {"spans": [dataclasses.asdict(span) for span in result.spans]}


def detect(
    dataset: ray.data.Dataset,
    config: Config | StrPath,
    *,
    text_column: str = "text",
    tokens_column: str = "token_ids",
    spans: bool = False,
    prefix: str = "",
    batch_size: int = 1024,
    **map_options: Any,
) -> ray.data.Dataset:
    """Return `dataset` with the fields of each row's result as new columns, named with `prefix`.

    A row is scored from its ids, or from its text if they are null. One that cannot be
    scored gets the verdict "error" and the cause in `error`. `map_options` go to `map_batches`.

    Keys never pass through Ray. Each worker reads the config file, or the key files and variables
    that a `Config` names, for itself; the job fails if it finds other keys than the driver did.
    """
    if isinstance(config, Config):
        source: str | bytes = pickle.dumps(config)
    else:
        source = os.path.abspath(config)
        config = Config.load(source)
    Detector(config)  # A bad tokenizer or exclusions file should fail now, not in a worker.
    job = _Job(source, config.fingerprint(), text_column, tokens_column, spans, prefix)
    return dataset.map_batches(
        _Scorer,
        fn_constructor_args=(job,),
        batch_format="pyarrow",
        batch_size=batch_size,
        **map_options,
    )
