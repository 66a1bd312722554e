"""Detection on a Ray Dataset, with the C library in each worker. Needs `philomark[ray]`."""

import dataclasses
import functools
import hashlib
import json
import os
import pickle
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import ray.data

from . import _native
from ._config import Config, StrPath
from ._detector import Detector, Pool, Result
from ._errors import InputError

__all__ = ["detect", "detect_groups"]

_LOG_MEMBERS = _native.record_log_members()
# The reader doubts ids only beside a text with more bytes than this for each.
_PLAIN_BYTES_PER_ID = 8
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

# Takes an answer and the ids of padding before it.
_Score: TypeAlias = Callable[[Any, int], dict[str, Any]]


@dataclasses.dataclass(frozen=True)
class _Job:
    """All that travels to a worker. It says where the keys are, and holds none."""

    config: str | bytes  # The path of a config file, or a pickled Config.
    fingerprint: str
    text_column: str
    tokens_column: str
    spans: bool
    repairs: bool
    has_synthid: bool
    prefix: str


class _Worker:
    """Reads rows as the command reads records."""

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

    def _read_record(self, fields: pa.Table, index: int, score: _Score) -> list[dict[str, Any]]:
        """A log gives a result for each text."""
        try:
            record = {name: fields[name][index].as_py() for name in fields.column_names}
            encoded = _JSON.encode(record).encode(errors="surrogateescape")
        except (TypeError, ValueError) as error:
            return [_failure(str(error))]
        results = []
        paths = self._job.text_column, self._job.tokens_column
        for message, problem, text, ids, n_padding in _native.record_read(encoded, *paths):
            if problem is not None:
                result = _failure(problem.decode(errors="replace"))
            else:
                answer = np.frombuffer(ids or b"", np.int32) if text is None else text
                result = _attempt(score, answer, n_padding)
            results.append(result | {"message": message and message.decode(errors="replace")})
        return results

    def _fields(self, batch: pa.Table) -> pa.Table:
        """The columns in which the reader of records would look."""
        text, tokens = self._job.text_column, self._job.tokens_column
        names = [
            n
            for n in batch.column_names
            if any(f"{p}.".startswith(f"{n}.") for p in (text, tokens))
        ]
        if _may_be_log(batch, text in names):
            return batch
        if not names:
            raise InputError(
                f"the dataset has neither {tokens!r} nor {text!r}, and no chats; "
                f"its columns are {batch.column_names}"
            )
        return batch.select(names)

    def _plain_answers(self, fields: pa.Table) -> list[Any]:
        """What to score in each row, or None where it takes the reader to tell."""
        text, tokens = self._job.text_column, self._job.tokens_column
        if any(tokens.startswith(f"{name}.") for name in fields.column_names):
            return [None] * len(fields)
        return list(map(_plain_answer, _values(fields, text), _values(fields, tokens)))

    def _read(self, fields: pa.Table, score: _Score) -> Iterator[tuple[int, dict[str, Any]]]:
        """For each answer, the index of its row, and what `score` makes of it or else a failure."""
        _ = self._detector  # Its failure ends the job, and must not pass for that of a row.
        for index, answer in enumerate(self._plain_answers(fields)):
            if answer is not None and "error" not in (result := _attempt(score, answer, 0)):
                yield index, result
            else:
                yield from ((index, result) for result in self._read_record(fields, index, score))

    def _columns(self) -> dict[str, pa.DataType]:
        spans = {"spans": pa.list_(_SPAN)} if self._job.spans else {}
        repaired = {"repaired": pa.bool_()} if self._job.repairs else {}
        mean_g = {"mean_g": pa.float64()} if self._job.has_synthid else {}
        return _COLUMNS | spans | repaired | mean_g

    def _append(
        self, table: pa.Table, columns: dict[str, pa.DataType], rows: list[dict[str, Any]]
    ) -> pa.Table:
        for field, kind in columns.items():
            name = self._job.prefix + field
            if name in table.column_names:
                raise InputError(f"the dataset already has a column {name!r}; pass a prefix")
            table = table.append_column(name, pa.array([row.get(field) for row in rows], kind))
        return table


class _Scorer(_Worker):
    """Adds the result columns to each batch."""

    def _score(self, answer: Any, n_padding: int) -> dict[str, Any]:
        return _row(self._detector.detect(answer, spans=self._job.spans), n_padding)

    def __call__(self, batch: pa.Table) -> pa.Table:
        fields = self._fields(batch)
        results = list(self._read(fields, self._score))
        if len(results) > len(batch):
            batch = batch.take([index for index, _ in results])
        columns = self._columns()
        if self._may_hold_chats(fields) and self._job.prefix + "message" not in batch.column_names:
            columns["message"] = pa.string()
        return self._append(batch, columns, [row for _, row in results])

    def _may_hold_chats(self, fields: pa.Table) -> bool:
        text, tokens = self._job.text_column, self._job.tokens_column
        return any(
            field.name != tokens and not (field.name == text and _is_flat(field.type))
            for field in fields.schema
        )


class _GroupScorer(_Worker):
    """Makes one row of all the rows of a group."""

    def __init__(self, job: _Job, group_column: str, max_memory: int | None) -> None:
        super().__init__(job)
        self._group_column = group_column
        self._max_memory = max_memory

    def _pool(self, rows: pa.Table) -> dict[str, Any]:
        fields = self._fields(rows)
        # Ray keeps no order, and the order decides which of a context's tokens counts.
        fields = fields.take(np.argsort(_digests(fields)))
        pool, errors = Pool(self._detector, self._max_memory), []
        for _, found in self._read(fields, lambda answer, _: {"evidence": pool.examine(answer)}):
            if "error" in found:
                errors.append(found["error"])
                continue
            try:
                pool.add(found["evidence"])
            except InputError as error:
                return _failure(str(error))
        result = pool.result()
        row = {"num_errors": len(errors)} | (_failure(errors[0]) if errors else {})
        return row | (_row(result, 0) if result.num_texts else {"num_texts": 0})

    def __call__(self, rows: pa.Table) -> pa.Table:
        group = rows.select([self._group_column]).slice(0, 1)
        if group[0].is_null(nan_is_null=True)[0].as_py() or group[0][0].as_py() in ("", b""):
            row = _failure(f"{self._group_column!r} is null or empty")
            row |= {"num_texts": 0, "num_errors": len(rows)}
        else:
            row = self._pool(rows)
        counts = {"num_texts": pa.int64(), "num_errors": pa.int64()}
        return self._append(group, counts | self._columns(), [row])


def _may_be_log(batch: pa.Table, has_text: bool) -> bool:
    """Beside a text, it takes a nested column to make the rows a log."""
    return any(
        not _is_flat(field.type) or pa.types.is_null(field.type) or (flat_will_do and not has_text)
        for field in batch.schema
        if (flat_will_do := _LOG_MEMBERS.get(field.name)) is not None
    )


def _is_flat(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _values(table: pa.Table, name: str) -> list[Any]:
    if name not in table.column_names:
        return [None] * len(table)
    column = table[name]
    # As bytes, a text is not decoded only to be encoded again, and bad UTF-8 fails its row alone.
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = column.cast(pa.large_binary())
    return list(column.to_pylist())


def _plain_answer(text: Any, ids: Any) -> Any:
    """What the reader would pick from a row of the usual shape, which is spared the JSON."""
    if isinstance(ids, list | np.ndarray) and len(ids):
        return (
            None if isinstance(text, bytes) and len(text) > _PLAIN_BYTES_PER_ID * len(ids) else ids
        )
    has_no_ids = ids is None or isinstance(ids, list)
    is_plain = text and isinstance(text, bytes) and not text.startswith((b"data:", b"event:"))
    return text if has_no_ids and is_plain else None


def _digests(table: pa.Table) -> list[str]:
    """A digest of each row's values."""
    rows = zip(*(_values(table, name) for name in table.column_names), strict=True)
    return [
        hashlib.sha256(_JSON.encode(row).encode(errors="surrogatepass")).hexdigest() for row in rows
    ]


def _as_json(value: Any) -> Any:
    """A stand-in for a value of a type that JSON lacks."""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


_JSON = json.JSONEncoder(ensure_ascii=False, default=_as_json)


def _failure(cause: str) -> dict[str, Any]:
    return {"verdict": "error", "error": cause}


def _attempt(score: _Score, answer: Any, n_padding: int) -> dict[str, Any]:
    try:
        return score(answer, n_padding)
    except (TypeError, ValueError) as error:
        return _failure(str(error))


def _row(result: Result, n_padding: int) -> dict[str, Any]:
    row = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    row["spans"] = [dataclasses.asdict(span) for span in result.spans]
    for span in row["spans"]:
        span["token_start"] += n_padding
        span["token_end"] += n_padding
    return row


def _plan(
    config: Config | StrPath, text_column: str, tokens_column: str, spans: bool, prefix: str
) -> _Job:
    if isinstance(config, Config):
        source: str | bytes = pickle.dumps(config)
    else:
        source = os.path.abspath(config)
        config = Config.load(source)
    Detector(config)  # A bad tokenizer or exclusions file should fail now, not in a worker.
    repairs = bool(config.settings.get("repair_text"))
    has_synthid = any(own["algorithm"].startswith("synthid") for own in config.settings["profiles"])
    return _Job(
        source,
        config.fingerprint(),
        text_column or "",
        tokens_column or "",
        spans,
        repairs,
        has_synthid,
        prefix,
    )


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

    A row is read as `philomark detect` reads a record: its ids are scored, or else its text, or
    else each text that the model wrote in its log, for which the row is repeated. One that cannot
    be scored gets the verdict "error" and the cause in `error`. `map_options` go to `map_batches`.

    Keys never pass through Ray. Each worker reads the config file, or the key files and variables
    that a `Config` names, for itself; the job fails if it finds other keys than the driver did.
    """
    job = _plan(config, text_column, tokens_column, spans, prefix)
    return dataset.map_batches(
        _Scorer,
        fn_constructor_args=(job,),
        batch_format="pyarrow",
        batch_size=batch_size,
        **map_options,
    )


def detect_groups(
    dataset: ray.data.Dataset,
    config: Config | StrPath,
    group_column: str,
    *,
    text_column: str = "text",
    tokens_column: str = "token_ids",
    prefix: str = "",
    max_memory: int | None = None,
    **map_options: Any,
) -> ray.data.Dataset:
    """Return a row for each value of `group_column`, with the verdict on all its texts together.

    Rows and keys are read as by `detect`. `num_texts` were pooled, and `num_errors` could not be
    scored; `error` has the cause of one of those. A group that needs more than `max_memory` bytes
    gets the verdict "error", as do the rows without a value. `map_options` go to `map_groups`.
    """
    job = _plan(config, text_column, tokens_column, False, prefix)
    return dataset.groupby(group_column).map_groups(
        _GroupScorer,
        fn_constructor_args=(job, group_column, max_memory),
        batch_format="pyarrow",
        **map_options,
    )
