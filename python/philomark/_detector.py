"""`Detector`: scores text or token ids against every profile of a config."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import TokenIds, integers, is_tensor
from ._config import Config, StrPath, require_config
from ._corpus import Origin, ReadOptions, Record, read_records
from ._errors import InputError
from ._tokenizer_file import labels_in_errors

Answer: TypeAlias = str | bytes | bytearray | memoryview | TokenIds


@dataclass(frozen=True, slots=True)
class Span:
    """A marked passage. Ends are exclusive; for text, the bytes are those of its UTF-8."""

    token_start: int
    token_end: int
    log10_p: float
    byte_start: int | None = None
    byte_end: int | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """What detection found. With a key ring it is the best profile's, and p is corrected.

    No verdict says that a person wrote the text.
    """

    verdict: Literal["watermarked", "not_detected", "too_short"]
    is_watermarked: bool
    p_value: float
    log10_p: float
    score: float
    num_scored_tokens: int
    num_tokens: int
    profile: str
    spans: tuple[Span, ...] = ()
    repaired: bool = False  # The figures are those of the repaired text.
    mean_g: float | None = None  # Under SynthID, if any token was scored.


def _unpickle_result(result: Result, state: list[Any]) -> None:
    """A pickle of an earlier release lacks the later fields."""
    Result.__init__(result, *state)


# Before Python 3.11.4, `dataclass` would replace a method of this name.
Result.__setstate__ = _unpickle_result  # type: ignore[attr-defined]


@dataclass(frozen=True, slots=True)
class PooledResult(Result):
    """What detection found in several answers together. It has no spans."""

    num_texts: int = 0


@dataclass(frozen=True, slots=True)
class FileResult(Origin):
    """What became of one text of a file: it has a `result`, or else an `error`."""

    result: Result | None
    error: str | None

    @property
    def verdict(self) -> Literal["watermarked", "not_detected", "too_short", "error"]:
        return self.result.verdict if self.result else "error"


def repair(text: str | bytes) -> str:
    """The text with the damage of copying undone, as detection sees it under `repair_text`."""
    return _native.repair(text)


def _text(answer: Answer) -> str | bytes | None:
    """The answer, unless it is ids. NumPy would take a buffer of bytes for ids."""
    if isinstance(answer, str | bytes):
        return answer
    if isinstance(answer, bytearray) or (isinstance(answer, memoryview) and answer.itemsize == 1):
        return bytes(answer)
    return None


def _require_answers(answers: Any, method: str) -> None:
    """A loop over a text gives its letters, over a table its columns, and over a dict its keys."""
    if _text(answers) is not None:
        raise TypeError(f"{method} takes several answers; for one text, call detect")
    if isinstance(answers, os.PathLike):
        raise TypeError(f"{method} takes several answers; for a file, call detect_files")
    # Asked of the type, since a series offers its labels as attributes.
    is_table = any(hasattr(type(answers), name) for name in ("columns", "column_names", "schema"))
    has_fields = getattr(getattr(answers, "dtype", None), "names", None)
    if is_table or has_fields or isinstance(answers, Mapping):
        raise TypeError(
            f"{method} takes the answers themselves, not a whole {type(answers).__name__}: "
            'give one column, such as table["text"], or a dict\'s values()'
        )


def _each(values: Any) -> Iterator[Any]:
    """A loop over a column of Arrow gives wrappers, and not its values."""
    yield from (values.to_pylist() if hasattr(values, "to_pylist") else values)


def _weights(weights: Any) -> Any:
    values = weights.detach().cpu().double() if is_tensor(weights) else weights
    result = np.require(values, np.float64, ("C", "A"))
    if result.ndim != 1:
        raise InputError(f"weights must be 1-D, but have the shape {list(result.shape)}")
    return result


class Detector:
    """Looks for the marks of a config's profiles. Text needs a `tokenizer` in the config.

    Calls release the GIL, and threads that share a detector run side by side.
    """

    def __init__(self, config: Config) -> None:
        require_config(config)
        self._config = config
        with labels_in_errors(config._tokenizers):
            self._original = _native.detector_create(config._handle)
        # A C detector serves one thread at a time, so each call takes an idle one or a new clone.
        self._idle = [self._original]

    def __reduce__(self) -> tuple[type[Self], tuple[Config]]:
        return type(self), (self._config,)

    def _take_handle(self) -> "_native.DetectorHandle":
        """The caller puts it back in `_idle`."""
        try:
            return self._idle.pop()
        except IndexError:
            return _native.detector_clone(self._original)

    def detect(
        self, ids_or_text: Answer, *, weights: ArrayLike | None = None, spans: bool = False
    ) -> Result:
        """Score one answer, without its prompt.

        `weights` has a number of 0 or more for each token, chosen without knowledge of the key.
        `spans` also looks for marked passages inside the text; the p-value pays for the search.
        """
        text = _text(ids_or_text)
        ids = integers(ids_or_text, "ids_or_text") if text is None else None
        weights = None if weights is None else _weights(weights)
        handle = self._take_handle()
        try:
            fields, passages, repaired, mean_g = _native.detector_examine(
                handle, text, ids, weights, spans
            )
        finally:
            self._idle.append(handle)
        found = tuple(Span(*passage) for passage in passages) if passages else ()
        return Result(*fields, found, repaired, mean_g)

    @overload
    def detect_batch(
        self,
        answers: Iterable[Answer],
        *,
        weights: Iterable[ArrayLike | None] | None = None,
        spans: bool = False,
        threads: int = 1,
        return_errors: Literal[False] = False,
    ) -> list[Result]: ...

    @overload
    def detect_batch(
        self,
        answers: Iterable[Answer],
        *,
        weights: Iterable[ArrayLike | None] | None = None,
        spans: bool = False,
        threads: int = 1,
        return_errors: Literal[True],
    ) -> list[Result | Exception]: ...

    def detect_batch(
        self,
        answers: Iterable[Answer],
        *,
        weights: Iterable[ArrayLike | None] | None = None,
        spans: bool = False,
        threads: int = 1,
        return_errors: bool = False,
    ) -> list[Any]:
        """`detect` for each answer, in order, on `threads` threads.

        An answer that cannot be scored raises, with its index in a note. With `return_errors`,
        its exception takes its place in the list instead.
        """
        _require_answers(answers, "detect_batch")
        if threads < 1:
            raise InputError(f"threads must be at least 1, not {threads}")
        answers = list(_each(answers))
        all_weights = [None] * len(answers) if weights is None else list(_each(weights))
        if len(all_weights) != len(answers):
            raise InputError(f"there are {len(answers)} answers, but {len(all_weights)} weights")
        results: list[Any] = [None] * len(answers)
        pending = iter(range(len(answers)))  # The threads share it.

        def score_pending() -> None:
            for i in pending:
                try:
                    results[i] = self.detect(answers[i], weights=all_weights[i], spans=spans)
                except (TypeError, ValueError) as error:
                    if not return_errors:
                        error.add_note(f"in the answer at index {i}")
                        raise
                    results[i] = error

        if threads == 1:
            score_pending()
            return results
        with ThreadPoolExecutor(threads) as pool:
            try:
                for done in as_completed([pool.submit(score_pending) for _ in range(threads)]):
                    done.result()
            finally:
                deque(pending, maxlen=0)  # After an error or Ctrl-C, leave the threads nothing.
        return results

    def detect_pooled(
        self, answers: Iterable[Answer], *, max_memory: int | None = None
    ) -> PooledResult:
        """One verdict on all the answers, which are read once, in order, and not kept.

        A context counts once, so copies add no evidence. Choose the answers without seeing their
        scores. One that cannot be scored raises, with its index in a note, and so does the first
        whose contexts do not fit in `max_memory` bytes: by default, 1 GiB.
        """
        _require_answers(answers, "detect_pooled")
        pool = Pool(self, max_memory)
        for i, answer in enumerate(_each(answers)):
            try:
                pool.add(pool.examine(answer))
            except (TypeError, ValueError) as error:
                error.add_note(f"in the answer at index {i}")
                raise
        return pool.result()

    def detect_files(
        self,
        paths: StrPath | Iterable[StrPath],
        *,
        spans: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Iterator[FileResult]:
        """Score files and folders by the rules of `philomark detect`, as results are asked for.

        A path that cannot be opened raises at once. A record that cannot be scored gets a result
        with an `error`. What the command says on standard error comes as warnings.
        """
        records = read_records(paths, self._config._files(), **options)
        return (self._detect_record(record, spans) for record in records)

    def _detect_record(self, record: Record, spans: bool) -> FileResult:
        origin, result, error = record.origin, None, record.problem
        if error is None:
            try:
                result = self.detect(record.answer, spans=spans)
            except InputError as failure:
                error = str(failure)
        return FileResult(
            origin.source, origin.record, origin.id, origin.part, origin.message, result, error
        )


class Pool:
    """The steps of `detect_pooled`, for one thread. `examine` fails only for a bad answer."""

    def __init__(self, detector: Detector, max_memory: int | None) -> None:
        if max_memory is not None and max_memory < 1:
            raise InputError(f"max_memory must be at least 1, not {max_memory}")
        self._detector = detector
        self._handle = _native.pool_create(detector._original, max_memory or 0)

    def examine(self, answer: Answer) -> bytes:
        text = _text(answer)
        ids = integers(answer, "an answer") if text is None else None
        handle = self._detector._take_handle()
        try:
            return _native.pool_examine(self._handle, handle, text, ids)
        finally:
            self._detector._idle.append(handle)

    def add(self, evidence: bytes) -> None:
        try:
            _native.pool_add(self._handle, evidence)
        except InputError as error:
            raise InputError(f"{error}; raise max_memory, or pool fewer answers") from None

    def result(self) -> PooledResult:
        (fields, _, repaired, mean_g), num_texts = _native.pool_score(self._handle)
        return PooledResult(*fields, (), repaired, mean_g, num_texts)
