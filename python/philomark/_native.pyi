# The extension module, whose source is in python/native. Arrays are as its arrays.h describes.

from typing import Any, Literal, NewType, TypeAlias

ConfigHandle = NewType("ConfigHandle", object)
CorpusHandle = NewType("CorpusHandle", object)
DetectorHandle = NewType("DetectorHandle", object)
PoolHandle = NewType("PoolHandle", object)
SamplerHandle = NewType("SamplerHandle", object)
TokenizerHandle = NewType("TokenizerHandle", object)

_Array: TypeAlias = Any
_Arrays: TypeAlias = tuple[_Array, ...]
# The back end; then, for CUDA, the stream and a function that allocates bytes as a tensor.
_Place: TypeAlias = tuple[str, int, Any]
# rows, num_requests, requests, the three arrays of the history, statuses
_Batch: TypeAlias = tuple[int, int, _Array, _Array, _Array, _Array, _Array]
_Verdict: TypeAlias = Literal["watermarked", "not_detected", "too_short"]
# The first fields of a Result, its spans, `repaired` and `mean_g`
_Result: TypeAlias = tuple[
    tuple[_Verdict, bool, float, float, float, int, int, str],
    list[tuple[Any, ...]],
    bool,
    float | None,
]

ADVISED_OPENING_NATS: int
FROM_CONFIG: int
LOW_TEMPERATURE: float
MAX_DRAFT: int
MAX_OPENING: int
VERSION: str

def config_create(
    path: bytes | None, overrides: tuple[tuple[str, bytes | None], ...], /
) -> ConfigHandle: ...
def config_parse(yaml: bytes, /) -> ConfigHandle: ...
def config_mark_alone(config: ConfigHandle, /) -> ConfigHandle: ...
def config_describe(config: ConfigHandle, /) -> bytes: ...
def config_warnings(config: ConfigHandle, /) -> list[str]: ...
def config_fingerprint(config: ConfigHandle, /) -> str: ...
def config_keys_digest(config: ConfigHandle, short_keys: bool, salt: bytes, /) -> bytes | None: ...
def backend_check(name: str, /) -> None: ...
def backend_names() -> list[str]: ...
def sampler_create(
    config: ConfigHandle,
    backend: str,
    vocab_size: int,
    num_valid_tokens: int,
    max_batch: int,
    max_length: int,
    max_draft: int,
    threads: int,
    profile: str | None,
    default_opening_nats: int,
    /,
) -> tuple[SamplerHandle, str, int]: ...
def sampler_set_stream(sampler: SamplerHandle, stream: int, /) -> None: ...
def sampler_check(sampler: SamplerHandle, /) -> None: ...
def sampler_request(
    sampler: SamplerHandle,
    slot: int,
    update: bool,
    prompt: _Array,
    seed: int | None,
    settings: tuple[Any, ...],
    /,
) -> None: ...
def sampler_append(sampler: SamplerHandle, slot: int, tokens: _Array, /) -> None: ...
def sampler_fork(sampler: SamplerHandle, source: int, target: int, seed: int | None, /) -> None: ...
def sampler_rollback(sampler: SamplerHandle, slot: int, count: int, /) -> None: ...
def sampler_release(sampler: SamplerHandle, slot: int, /) -> None: ...
def sampler_history(sampler: SamplerHandle, slot: int, tokens: _Array, /) -> int: ...
def sampler_counts(
    sampler: SamplerHandle, slot: int, /
) -> tuple[int, int, int, int, int, int, bool]: ...
def sampler_step(
    sampler: SamplerHandle,
    logits: _Array,
    from_probabilities: bool,
    slots: _Array,
    tokens: _Array,
    probabilities: _Array = None,
    drafts: _Array = None,
    draft_counts: _Array = None,
    counts: _Array = None,
    /,
) -> None: ...
def sampler_draft(
    sampler: SamplerHandle,
    max_ngram: int,
    max_draft: int,
    budget: int,
    slots: _Array,
    caps: _Array,
    remaining: _Array,
    prefill: _Array,
    drafts: _Array,
    counts: _Array,
    /,
) -> None: ...
def stateless_mask(
    place: _Place, batch: _Batch, config: ConfigHandle, profile: str | None, arrays: _Arrays, /
) -> None: ...
def stateless_draw(
    place: _Place,
    batch: _Batch,
    config: ConfigHandle,
    profile: str | None,
    logits: _Array,
    from_probabilities: bool,
    arrays: _Arrays,
    /,
) -> None: ...
def stateless_draft(
    place: _Place, batch: _Batch, limits: tuple[int, int, int], arrays: _Arrays, /
) -> None: ...
def detector_create(config: ConfigHandle, /) -> DetectorHandle: ...
def detector_clone(detector: DetectorHandle, /) -> DetectorHandle: ...
def detector_examine(
    detector: DetectorHandle,
    text: str | bytes | None,
    tokens: _Array,
    weights: _Array,
    spans: bool,
    /,
) -> _Result: ...
def pool_create(detector: DetectorHandle, max_memory: int, /) -> PoolHandle: ...
def pool_examine(
    pool: PoolHandle, detector: DetectorHandle, text: str | bytes | None, tokens: _Array, /
) -> bytes: ...
def pool_add(pool: PoolHandle, evidence: bytes, /) -> None: ...
def pool_score(pool: PoolHandle, /) -> tuple[_Result, int]: ...
def repair(text: str | bytes, /) -> str: ...
def tokenizer_files(path: bytes, /) -> bytes: ...
def tokenizer_load(path: bytes, /) -> tuple[TokenizerHandle, int]: ...
def tokenizer_encode(
    tokenizer: TokenizerHandle, text: str | bytes, with_offsets: bool, /
) -> tuple[bytes, bytes]: ...
def tokenizer_decode(tokenizer: TokenizerHandle, tokens: _Array, /) -> bytes: ...
def record_read(
    json: bytes, text_field: str, tokens_field: str, /
) -> list[tuple[bytes | None, bytes | None, bytes | None, bytes | None, int]]: ...
def record_log_members() -> dict[str, bool]: ...
def corpus_open(
    paths: tuple[bytes, ...],
    reserved: bytes,
    python: bytes,
    python_path: bytes,
    format: str | None,
    encoding: str | None,
    text_field: str,
    tokens_field: str,
    id_field: str,
    keep_crlf: bool,
    max_record_size: int,
    document_timeout: int,
    notes: list[str],
    /,
) -> CorpusHandle: ...
def corpus_next(corpus: CorpusHandle, /) -> tuple[Any, ...] | None: ...
def llama_marker_create(
    config: ConfigHandle,
    library: int,
    kind: int,
    seed: int,
    target: float,
    rate: float,
    vocab_size: int,
    m: int,
    /,
) -> int: ...
