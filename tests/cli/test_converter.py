"""The command's side of documents, against a converter that does as each test tells it."""

import base64
import hashlib
import json
import os
import quopri
import resource
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

INSTALL = "pip install 'philomark[documents]'"
HANG = "import signal; signal.pause()"


def install_python(folder, packages):
    """A Python that sees those packages and no others."""
    folder.mkdir(exist_ok=True)
    run = f'PYTHONPATH={packages}: exec {sys.executable} -S "$@"'
    (folder / "python3").write_text(f"#!/bin/sh\necho >> {folder}/starts\n{run}\n")
    (folder / "python3").chmod(0o755)


@pytest.fixture
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    (folder / "philomark").mkdir()
    (folder / "philomark/__init__.py").touch()
    shutil.copy(Path(__file__).with_name("mock_converter.py"), folder / "philomark/convert.py")
    return folder


@pytest.fixture(autouse=True)
def python_folder(tmp_path_factory, packages, monkeypatch, config):
    folder = tmp_path_factory.mktemp("bin")
    install_python(folder, packages)
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def starts(python_folder):
    """How often Python has been started."""
    log = python_folder / "starts"
    return lambda: log.read_text().count("\n") if log.exists() else 0


@pytest.fixture
def no_converter(packages):
    (packages / "philomark/convert.py").unlink()


@pytest.fixture
def save(tmp_path):
    def run(files):
        for name, contents in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(contents)
        return list(files)

    return run


def outcome(result):
    return result["error"] if "error" in result else bytes(result["token_ids"]).decode()


@pytest.fixture
def tokenize(philomark, byte_tokenizer, save):
    def run(files, *options, status=0):
        names = save(files)
        return philomark(
            "tokenize", "--tokenizer", byte_tokenizer, *options, "--", *names, status=status
        )

    return run


@pytest.fixture
def texts(tokenize):
    return lambda *arguments, **options: list(map(outcome, tokenize(*arguments, **options).results))


def test_one_process_serves_every_document_and_none_starts_without_one(texts, starts):
    assert texts({"a.txt": "plain"}) == ["plain"]
    assert texts({"a.pdf": "plain"}, "--format", "text") == ["plain"]
    assert starts() == 0
    names = ["a.pdf", "B.DOCX", "c.html", "d.eml", "e.mbox.gz", "in/mbox", "f.xlsx", "g.parquet"]
    names += ["-x.pdf", "$(exit); 'a'\n.pdf", "\udcff.pdf"]
    assert texts(dict.fromkeys(names, "text('converted')")) == ["converted"] * len(names)
    assert starts() == 1


def test_a_link_keeps_its_name(philomark, save, tmp_path):
    save({"blob": "text('named', id=Path(path).name)"})
    (tmp_path / "a.pdf").symlink_to("blob")
    assert philomark("detect", "a.pdf").results[0]["id"] == "a.pdf"


def test_the_limit_and_the_encoding_reach_it(texts):
    options = ["--max-record-size", "1024", "--encoding", "latin1"]
    assert texts({"a.html": "text(sys.argv[1:])"}, *options) == [str(["--serve", *options])]


def test_results_name_their_part_and_are_numbered_through_the_file(philomark, save):
    save(
        {
            "a.mbox": """
text('one', part='message 1', id='<1@x>')
say(error='it is damaged', part='message 2')
say(note='pictures were not read')
text('', part='message 3')
say(format='jsonl', part='chat')
more(json.dumps({'id': 7, 'messages': [{'role': 'assistant', 'content': 'hi'}] * 2}))
"""
        }
    )
    run = philomark("detect", "a.mbox", status=1)
    assert [(r["record"], r["part"], r.get("id"), r.get("error")) for r in run.results] == [
        (1, "message 1", "<1@x>", None),
        (2, "message 2", None, "it is damaged"),
        (3, "message 3", None, None),
        (4, "chat", 7, None),
        (4, "chat", 7, None),
    ]
    assert "a.mbox: pictures were not read" in run.stderr


@pytest.mark.parametrize("step", [1, 1000])
@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("csv", 'Export,\r\nID,Answer\r\n1,"é, a\r\nb"\r\n,\r\n2,c\r\n'),
        ("jsonl", '{"id": "1", "answer": "é, a\\nb"}\n{"id": "2", "answer": "c"}\n'),
    ],
)
def test_rows_are_read_as_those_of_a_file(tokenize, kind, data, step):
    document = f"say(format={kind!r}); more({data!r}, {step})"
    run = tokenize({"a.xlsx": document, f"a.{kind}": data}, "--text-field", "answer")
    assert [(r["id"], outcome(r)) for r in run.results] == [("1", "é, a\nb"), ("2", "c")] * 2


def test_a_part_that_cannot_be_read_spoils_no_other(texts):
    document = """
say(format='csv'); more('a,b\\n' * 100_000)
text('x' * 300_000)
text('last')
"""
    no_column, too_long, last = texts({"a.xlsx": document}, "--max-record-size", "200K", status=1)
    assert "--text-field" in no_column and "--max-record-size" in too_long and last == "last"


@pytest.mark.parametrize("before", ["", "say(format='csv'); more('text\\nwhole\\ncut')"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("os.kill(os.getpid(), 9)", "crashed (signal 9)"),
        ("sys.exit()", "crashed (exit status 0)"),
        ("say(size=9); raw(b'half'); sys.exit(3)", "crashed (exit status 3)"),
        ("raw(b'Hello\\n')", "makes no sense"),
        ("raw(b'x' * 100_000)", "makes no sense"),
    ],
)
def test_a_fresh_converter_follows_one_that_fails(texts, starts, before, fault, cause):
    files = {"a.pdf": f"{before}\n{fault}", "b.pdf": "text('next')"}
    *kept, error, last = texts(files, status=1)
    assert kept == (["whole"] if before else []) and cause in error and last == "next"
    assert starts() == 2


def test_a_converter_that_stalls_is_stopped(texts):
    (error,) = texts({"a.pdf": HANG}, "--document-timeout", 1, status=1)
    assert "time limit of 1 s" in error and "--document-timeout" in error


def test_a_converter_may_ask_to_be_replaced(texts, starts):
    files = {"a.pdf": "say(error='too big'); say(fresh=True); sys.exit()", "b.pdf": "text('next')"}
    assert texts(files, status=1) == ["too big", "next"] and starts() == 2


def test_a_document_that_is_truncated_meanwhile_gets_an_error(texts):
    kept, error = texts({"a.mbox": "text('first'); os.truncate(path, 3)"}, status=1)
    assert kept == "first" and "truncated during the scan" in error


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_no_converter_outlives_the_command(bin_dir, tmp_path, save, stop):
    save({"a.mbox": f"text('a', id=str(os.getpid())); say(format='text'); {HANG}"})
    command = [bin_dir / "philomark", "detect", "a.mbox"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as scan:
        converter = os.pidfd_open(int(json.loads(scan.stdout.readline())["id"]))
        scan.send_signal(stop)
    assert select.select([converter], [], [], 60)[0]
    os.close(converter)


def test_nothing_is_run_or_imported_from_the_current_folder(texts, save, tmp_path, monkeypatch):
    save({"json.py": "raise SystemExit", "python3": "#!/bin/sh\n"})
    (tmp_path / "python3").chmod(0o755)
    monkeypatch.setenv("PATH", ":.:" + os.environ["PATH"])
    assert texts({"a.pdf": "text('sound')"}) == ["sound"]


@pytest.mark.parametrize("has_converter", [True, False])
def test_the_python_beside_the_command_comes_first(
    bin_dir, tmp_path, save, packages, starts, has_converter
):
    install_python(tmp_path / "venv", packages if has_converter else "/absent")
    shutil.copy(bin_dir / "philomark", tmp_path / "venv")
    (tmp_path / "link").symlink_to("venv/philomark")
    command = [tmp_path / "link", "detect", *save({"a.pdf": "text('a')"})]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "venv/starts").exists() and starts() == (0 if has_converter else 1)


def test_documents_resume(philomark, save, tmp_path):
    script = "for i in range(40): text(f'{path} {i}', part=f'message {i}')"
    command = ["detect", *save({"a.mbox": script, "b.txt": "plain", "c.mbox": script}), "-o", "out"]
    philomark(*command)
    whole = (tmp_path / "out").read_bytes()
    philomark(*command, limits={resource.RLIMIT_FSIZE: len(whole) * 3 // 4}, status=2)
    philomark(*command, "--resume")
    assert (tmp_path / "out").read_bytes() == whole


def test_resuming_converts_only_the_latest_document_again(philomark, save, tmp_path):
    script = "text('words'); open(path + '.log', 'a').write('.')"
    names = save({"a.pdf": script, "b.txt": "plain", "c.pdf": script, "d.pdf": script})
    philomark("detect", *names, "-o", "out")
    whole = (tmp_path / "out").read_bytes()
    philomark("detect", *names, "-o", "out", "--resume")
    assert (tmp_path / "out").read_bytes() == whole
    assert [log.read_text() for log in sorted(tmp_path.glob("*.log"))] == [".", ".", ".."]


def test_calibrate_reads_documents(philomark, save):
    save({"a.mbox": "for i in range(9): text(f'Dear reader {i}')"})
    assert philomark("calibrate", "a.mbox", "-o", "out").results[0]["num_texts"] == 9


@pytest.mark.usefixtures("no_converter")
def test_without_it_a_document_gets_the_install_line(texts, starts, monkeypatch):
    files = dict.fromkeys(["a.pdf", "a.docx", "a.xlsx", "a.parquet"], "words")
    assert [INSTALL in error for error in texts(files, status=1)] == [True] * 4
    assert starts() == 1
    monkeypatch.delenv("PATH")
    assert [INSTALL in error for error in texts(files, status=1)] == [True] * 4


def mail(encoding, body):
    return f"Subject: Hi\r\nContent-transfer-encoding:  {encoding}\r\n\r\n{body}"


@pytest.mark.usefixtures("no_converter")
def test_without_it_html_and_plain_mail_are_read_as_stored_with_a_warning(philomark, texts, save):
    files = {"a.html": "<p>Hi</p>", "a.eml": mail("quoted-printable", "Plain wor=\r\nds")}
    assert texts(files) == [text.replace("\r", "") for text in files.values()]
    (warning,) = philomark("detect", "-q", *files).stderr.splitlines()
    assert "a.html: warning" in warning and INSTALL in warning


def test_so_they_are_if_it_lacks_a_library(texts):
    script = "say(error='install lxml', missing=True)"
    assert texts({"a.html": script, "a.pdf": script}, status=1) == [script, "install lxml"]


@pytest.mark.usefixtures("no_converter")
@pytest.mark.parametrize("name", ["a.eml", "a.mbox", "a.txt", "1700000000.M1.host"])
@pytest.mark.parametrize(
    "encoded",
    [
        mail("BASE64", base64.b64encode(b"Hidden words").decode()),
        mail("quoted-printable", quopri.encodestring("Скрытые слова".encode()).decode()),
        "From ada Mon Jan 1\n" + mail("7bit", "Words. " * 20_000) + "\n" + mail("base64", "SGk="),
    ],
    ids=["base64", "escapes", "later mail"],
)
def test_encoded_mail_is_never_scored_as_it_is_stored(texts, name, encoded):
    (error,) = texts({name: encoded}, status=1)
    assert "encoded mail" in error and INSTALL in error
    assert texts({name: encoded}, "--format", "text", "--keep-crlf") == [encoded]


def test_a_report_has_the_digest_of_a_document_that_stayed_the_same(philomark, save, tmp_path):
    files = {"a.pdf": "text(1); text(2)", "b.pdf": "text(3); print(file=open(path, 'a'))"}
    philomark("detect", "--html", "report.html", *save(files))
    page = (tmp_path / "report.html").read_text()
    assert hashlib.sha256(files["a.pdf"].encode()).hexdigest() in page
    assert page.count("<code>") == 1 and "None, as it grew during the scan" in page
