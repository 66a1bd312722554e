"""Bad and big documents, and the converter's process."""

import gzip
import json
import os
import random
import subprocess
import sys
import zlib
from pathlib import Path

import pyarrow as pa
import pytest
from reportlab.lib.pdfencrypt import StandardEncryption
from tests.support import documents as write

pytestmark = pytest.mark.slow

COMMAND = Path(__file__).parents[2] / os.environ.get("PHILOMARK_BUILD", "build") / "bin/philomark"
SOUND = {
    "a.pdf": write.drawn_pdf(["sound"]),
    "a.docx": write.word_of_lines("sound"),
    "a.xlsx": write.workbook(One=[["text"], ["sound"]]),
    "a.parquet": write.parquet({"text": ["sound"]}),
}


def pdf_of_stream(stream, filters):
    return (
        b"%PDF-1.4\n1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj\n"
        b"2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj\n"
        b"3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 99 99] /Contents 4 0 R>> endobj\n"
        + f"4 0 obj <</Length {len(stream)} /Filter [{filters}]>> stream\n".encode()
        + stream
        + b"\nendstream endobj\ntrailer <</Root 1 0 R>>\n%%EOF\n"
    )


def converse(*paths, limit=1 << 28):
    """Has one converter read the files. Returns its replies, peak MiB and memory map."""
    line = [sys.executable, "-m", "philomark.convert", "--serve", "--max-record-size", str(limit)]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as converter:
        converter.stdin.write(b"".join(os.fsencode(path) + b"\0" for path in paths))
        converter.stdin.flush()
        replies = []
        while replies.count({}) < len(paths):
            reply = json.loads(converter.stdout.readline())
            if not converter.stdout.read(reply.get("size", 0)) and "format" not in reply:
                replies.append(reply)
        status, maps = (Path(f"/proc/{converter.pid}", n).read_text() for n in ("status", "maps"))
    return replies, int(status.split("VmHWM:")[1].split()[0]) / 1024, maps


def test_each_damaged_file_gets_an_error_and_the_scan_goes_on(scan):
    files = {}
    for name, contents in SOUND.items():
        files |= {f"half-{name}": contents[: len(contents) // 2], f"empty-{name}": b""}
        files[f"noise-{name}"] = random.Random(1).randbytes(5000)
    files |= {"sheet.docx": SOUND["a.xlsx"], "word.xlsx": SOUND["a.docx"]}
    files["half.pdf.gz"] = gzip.compress(SOUND["a.pdf"])[:-20]
    texts = [text for _, text in scan(files | SOUND)]
    assert [text[:7] for text in texts] == ["error: "] * len(files) + ["sound"] * len(SOUND)


def test_damage_within_a_page_is_reported_beside_what_is_left(parts_of):
    lines = b"".join(b"(line %d) '" % number for number in range(2000))
    stream = zlib.compress(b"BT /F 1 Tf 2 TL " + lines + b" ET")
    ((_, whole),) = parts_of("a.pdf", pdf_of_stream(stream, "/FlateDecode"))
    (_, rest), (_, error) = parts_of("a.pdf", pdf_of_stream(stream[:-2000], "/FlateDecode"))
    assert 0 < len(rest) < len(whole) and "damaged" in error


def test_compressed_documents_are_read(scan):
    files = {f"{name}.gz": gzip.compress(contents) for name, contents in SOUND.items()}
    files |= {f"{name}.ZST": pa.compress(contents, "zstd") for name, contents in SOUND.items()}
    assert [text for _, text in scan(files)] == ["sound"] * len(files)


def test_an_encrypted_file_is_called_so(text_of):
    compound_file = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)
    assert "encrypted" in text_of("a.pdf", write.drawn_pdf(["a"], encrypt="password"))
    assert "encrypted" in text_of("a.docx", compound_file)
    assert "encrypted" in text_of("a.xlsx", compound_file)
    assert "encrypted" in text_of("a.parquet", b"PARE" + bytes(100) + b"PARE")
    needs_no_password = StandardEncryption("", "owner", canModify=0)
    assert text_of("a.pdf", write.drawn_pdf(["open"], encrypt=needs_no_password)) == "open"


def test_what_unpacks_past_the_record_limit_is_an_error(scan):
    big = "a " * 150_000
    files = {
        "a.docx": write.word_of_xml(big),
        "a.pdf": pdf_of_stream(zlib.compress(b" " * 300_000), "/FlateDecode"),
        "a.xlsx": write.workbook(One=[["text"], [big[:30_000]] * 10]),
        "a.parquet": write.parquet({"text": [big]}, compression="zstd"),
        "a.html.gz": gzip.compress(big.encode()),
    }
    assert max(map(len, files.values())) < 10_000
    results = scan(files, max_record_size=100_000)
    assert ["--max-record-size" in text for _, text in results] == [True] * len(files)


def test_a_file_that_would_take_all_memory_gets_an_error_and_the_scan_goes_on(scan):
    packer = zlib.compressobj(1)
    spaces = b"".join(packer.compress(b" " * (1 << 20)) for _ in range(600)) + packer.flush()
    twice_packed = pdf_of_stream(zlib.compress(spaces), "/FlateDecode /FlateDecode")
    files = {"big.pdf": twice_packed, "a.pdf": SOUND["a.pdf"]}
    (_, error), (_, text) = scan(files, max_record_size=1 << 23)
    assert "memory" in error and text == "sound"


def test_no_entity_is_resolved(text_of, tmp_path):
    (tmp_path / "private").write_text("private words")
    prolog = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    word = write.word_of_xml("<p><r><t>a&e;</t></r></p>", prolog)
    assert "declares a document type" in text_of("a.docx", word)
    assert "private words" not in text_of("a.xhtml", f"{prolog}<p>&e;</p>".encode())


def test_a_library_is_loaded_only_for_its_kind(tmp_path):
    libraries = {"pdf": "pdfium", "docx": "lxml", "parquet": "libarrow", "html": "lexbor"}
    for suffix, needed in libraries.items():
        (tmp_path / f"a.{suffix}").write_bytes(SOUND.get(f"a.{suffix}", b"sound"))
        _, _, maps = converse(tmp_path / f"a.{suffix}")
        assert [library for library in libraries.values() if library in maps] == [needed]


BIG_FILES = {
    "a.mbox": lambda texts: write.mailbox(*(f"To: a@b\n\n{text}\n".encode() for text in texts)),
    "a.xlsx": lambda texts: write.workbook(One=[["text"], *([text] for text in texts)]),
    "a.parquet": lambda texts: write.parquet({"text": texts}, write_batch_size=16),
}


@pytest.mark.parametrize("name", BIG_FILES)
def test_memory_stays_flat_at_ten_times_the_rows(name, tmp_path):
    peaks = []
    for count in 200, 2000:  # 4 MB, and 40.
        texts = [f"{number:09} " * 2000 for number in range(count)]
        (tmp_path / name).write_bytes(BIG_FILES[name](texts))
        replies, peak, _ = converse(tmp_path / name)
        assert replies == [{"converter": 1}, {}]
        peaks.append(peak)
    assert peaks[1] < peaks[0] + 12


def test_the_converter_finds_packages_where_its_caller_did(scan, monkeypatch, tmp_path):
    (tmp_path / "added").mkdir()
    (tmp_path / "added/pypdfium2.py").write_text("import a_sign_of_this_folder")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.syspath_prepend(tmp_path / "added")
    (_, text), (_, error) = scan({name: SOUND[name] for name in ("a.docx", "a.pdf")})
    assert text == "sound" and "needs a_sign_of_this_folder" in error


def test_the_commands_take_documents(tmp_path):
    def run(*line):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "capture_output": True}
        done = subprocess.run(line, text=True, **options)
        assert done.returncode == 0, done.stderr
        return done

    (tmp_path / "in").mkdir()
    for name, contents in SOUND.items():
        (tmp_path / "in" / name).write_bytes(contents)
    tokenizer = Path(__file__).parents[2] / "examples/ngram/tokenizer.json"
    (tmp_path / "philomark.yaml").write_text(f"key: 42\ntokenizer: {tokenizer}\n")

    shown = run(sys.executable, "-m", "philomark.convert", "in").stdout.splitlines()
    assert [json.loads(line)["text"] for line in shown] == ["sound"] * len(SOUND)
    whole = run(COMMAND, "detect", "in").stdout
    assert [json.loads(line)["verdict"] for line in whole.splitlines()] == ["too_short"] * 4
    for _ in range(2):
        run(COMMAND, "detect", "in", "-o", "out.jsonl", "--resume")
        assert (tmp_path / "out.jsonl").read_text() == whole
    assert "8 texts" in run(COMMAND, "calibrate", "in", "in", "-o", "exclusions").stderr


def test_a_group_takes_rows_of_workbooks_and_of_parquet(tmp_path):
    (tmp_path / "philomark.yaml").write_text("key: 42")
    (tmp_path / "a.xlsx").write_bytes(write.workbook(a=[["User", "token_ids"], [7, "1 2"]]))
    (tmp_path / "b.parquet").write_bytes(write.parquet({"user": [8, 7], "token_ids": [[3], [4]]}))
    line = [COMMAND, "detect", "--group-by", "user", "a.xlsx", "b.parquet"]
    environment = os.environ | {"PATH": str(Path(sys.executable).parent)}
    done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, check=True)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(result["group"], result["num_tokens"]) for result in found] == [("7", 3), ("8", 1)]
