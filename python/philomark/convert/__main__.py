"""Prints what `philomark detect` scores of each file, as JSON Lines."""

import argparse
import dataclasses
import json
import signal
import sys

from .._corpus import MAX_RECORD_SIZE, Record, read_records
from .._errors import Error
from ._parts import Reading
from ._serve import serve


def _line(record: Record) -> bytes:
    members = dataclasses.asdict(record.origin)
    if record.problem:
        members["error"] = record.problem
    elif isinstance(record.answer, bytes):
        members["text"] = record.answer.decode()
    else:
        members["token_ids"] = record.answer.tolist()
    given = {name: value for name, value in members.items() if value is not None}
    return json.dumps(given, ensure_ascii=False).encode(errors="replace") + b"\n"


def main() -> int:
    parser = argparse.ArgumentParser("python -m philomark.convert", description=__doc__)
    parser.add_argument("files", nargs="*", metavar="FILE", help="a file or a folder")
    parser.add_argument("--text-field", default="text", metavar="NAME")
    parser.add_argument("--encoding", metavar="NAME", help="for files that declare none")
    parser.add_argument("--max-record-size", type=int, default=MAX_RECORD_SIZE, metavar="BYTES")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.serve:
        serve(Reading(asked.max_record_size, asked.encoding))
        return 0
    if not asked.files:
        parser.error("name a file or a folder")

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    has_failed = False
    try:
        for record in read_records(
            asked.files,
            text_field=asked.text_field,
            encoding=asked.encoding,
            max_record_size=asked.max_record_size,
        ):
            sys.stdout.buffer.write(_line(record))
            has_failed |= record.problem is not None
    except Error as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
