"""A Parquet file: each row as a JSON record, a batch at a time."""

import json
from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from ._parts import Part, Piece, Reading, UnreadableError, in_chunks

_ENCRYPTED_MAGIC = b"PARE"
_BATCH_BYTES = 1 << 20
_BATCH_ROWS = 256


def _as_json(value: object) -> str | None:
    """Some writers store text as bytes. Other bytes, such as a picture's, become null."""
    if not isinstance(value, bytes):
        return str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return None


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_as_json)


def _records(batch: pa.RecordBatch) -> list[dict[str, object]]:
    # Python's times lack nanoseconds, and the range of Arrow's.
    columns = [c.cast(pa.string()) if pa.types.is_temporal(c.type) else c for c in batch.columns]
    plain = pa.RecordBatch.from_arrays(columns, batch.schema.names)
    records: list[dict[str, object]] = plain.to_pylist(maps_as_pydicts="lossy")
    return records


def _lines(table: pyarrow.parquet.ParquetFile, reading: Reading) -> Iterator[bytes]:
    for index in range(table.num_row_groups):
        group = table.metadata.row_group(index)
        row_size = group.total_byte_size // max(group.num_rows, 1) + 1
        reading.check_size(row_size, "once unpacked, a row")
        batch_rows = min(_BATCH_BYTES // row_size + 1, _BATCH_ROWS)
        for batch in table.iter_batches(batch_rows, [index], use_threads=False):
            for record in _records(batch):
                yield _ENCODER.encode(record).encode() + b"\n"


def read(file: IO[bytes], reading: Reading) -> Iterator[Piece]:
    if file.read(len(_ENCRYPTED_MAGIC)) == _ENCRYPTED_MAGIC:
        raise UnreadableError("it is encrypted")
    # With a buffer, Arrow reads a page at a time, and not a column of a whole group of rows.
    table = pyarrow.parquet.ParquetFile(
        file, buffer_size=_BATCH_BYTES, pre_buffer=False, page_checksum_verification=True
    )
    yield Part("jsonl")
    yield from in_chunks(_lines(table, reading))
