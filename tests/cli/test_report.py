"""`philomark detect --html`, on text from the n-gram example."""

import datetime
import gzip
import hashlib
import json
import os
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOKENIZER = ROOT / "examples/ngram/tokenizer.json"


class Page(HTMLParser):
    """The tags of a page with their attributes, and the text inside each."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.open = [], []
        self.source = path.read_bytes().decode()
        self.feed(self.source)
        assert self.open == []

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": "", **dict(attributes)})
        if tag != "meta":
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self.open.pop()["tag"] == tag

    def handle_data(self, data):
        for element in self.open:
            element["text"] += data

    def texts(self, tag):
        return [element["text"] for element in self.elements if element["tag"] == tag]

    def table(self, heading):
        """The rows of the table whose first column has that heading, each as a list of texts."""
        rows, first = [], None
        for element in self.elements:
            if element["tag"] == "table":
                first = None
            elif element["tag"] == "th":
                first = first or element["text"]
            elif element["tag"] == "tr" and first == heading:
                rows.append([])
            elif element["tag"] == "td" and first == heading:
                rows[-1].append(element["text"])
        return rows


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "philomark.yaml"
    path.write_text(f"key: 42\ntokenizer: {json.dumps(str(TOKENIZER))}\n")
    return path


@pytest.fixture(scope="module")
def human():
    return subprocess.check_output([ROOT / "examples/ngram/corpus.sh"], text=True)


@pytest.fixture(scope="module")
def generate(bin_dir, config, human):
    def generate(prompt, kind="marked"):
        command = [bin_dir / "philomark-ngram", config, TOKENIZER, kind, prompt]
        return subprocess.check_output(command, input=human, text=True).rstrip("\n")

    return generate


@pytest.fixture
def scan(philomark, config, tmp_path):
    def scan(records, *options, name="input.jsonl", html="report.html", status=0):
        (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        done = philomark("detect", "-c", config, "--html", html, *options, name, status=status)
        return done.stderr if status == 2 else (Page(tmp_path / html), done.results)

    return scan


def test_the_example_marks_only_when_asked(scan, generate):
    texts = [generate("It is better to", kind) for kind in ("marked", "unmarked")]
    marked, unmarked = scan({"text": text} for text in texts)[1]
    assert marked["log10_p"] < -12
    assert unmarked["log10_p"] > -7


def test_the_summary_and_the_plot(scan, generate, human):
    marked = generate("The secret of life is")
    clean = [{"text": human[start : start + 600]} for start in range(0, 120_000, 600)]
    page, results = scan([{"text": marked}, *clean, {"text": "Hi"}, {"other": 1}], status=1)
    verdicts = [result["verdict"] for result in results]
    names = {"watermarked": "watermarked", "not_detected": "not detected", "too_short": "too short"}
    assert page.texts("li")[:5] == [
        "203 in all",
        *(f"{verdicts.count(verdict)} {name}" for verdict, name in names.items()),
        "1 not scored",
    ]
    assert "by chance would average 2." in page.texts("p")[0]
    assert page.texts("blockquote")[0] == marked
    assert len(page.texts("article")) == verdicts.count("watermarked")
    cautions = ["This may be chance" in text for text in page.texts("article")]
    assert cautions == [False] + [True] * (len(cautions) - 1)
    assert len(cautions) > 1
    assert "record 203" in page.texts("li")[-1]
    assert "human" not in page.source

    unremarkable = sum(result.get("p_value", 0) > 0.1 for result in results)
    assert page.texts("text")[3:5] == [str(unremarkable), "182"]


def test_passages_are_highlighted_in_a_long_text(scan, generate, human):
    first, second = generate("It is better to"), generate("A scientist is a man who")
    text = "日本語 " * 2000 + first + " " + human[:30_000] + second + " é" * 3000
    page, (result,) = scan([{"text": text}], "--spans")
    passages = [text.encode()[s["byte_start"] : s["byte_end"]].decode() for s in result["spans"]]
    assert len(passages) == 2
    assert page.texts("mark") == passages
    assert page.texts("blockquote")[0].count("bytes not shown") == 3
    assert "\ufffd" not in page.texts("blockquote")[0]


def test_users_text_stays_text(scan, generate):
    markup = "</blockquote><script>alert(1)</script><img src=x onerror='y'>&amp;\"<!--"
    marked = generate("It is better to")
    records = [{"id": markup, "text": markup + "\x1b\0\u202e" + marked}, {markup: 1}]
    page, _ = scan(records, "--spans", name=os.fsdecode(b"<img src=x>\xff.jsonl"), status=1)
    assert page.texts("blockquote") == [markup + "\u241b\u2400\ufffd" + marked]
    assert page.texts("h3") == [f"<img src=x>\ufffd.jsonl, record 1, id {markup}"]
    for element in page.elements:
        assert element["tag"] not in ("script", "img", "link", "a")
        assert not {"src", "href", "onerror"} & set(element)


def test_token_scores_appear_only_on_request(scan, generate):
    records = [{"text": generate("It is better to")}]
    page, _ = scan(records, "--spans")
    assert page.texts("span") == []

    page, (result,) = scan(records, "--html-token-scores")
    scores = [float(element["title"]) for element in page.elements if "title" in element]
    assert len(scores) == result["num_scored_tokens"]
    assert sum(scores) == pytest.approx(result["score"], abs=0.005 * len(scores))
    assert "".join(page.texts("span")) == records[0]["text"]


def test_a_large_scan_keeps_the_strongest_and_stays_small(scan, generate, human, marked_ids):
    weak = [{"token_ids": marked_ids[:length]} for length in range(5, 20)] * 400
    long = {"text": generate("It is better to") + human[:100_000]}
    records = [*weak, *[{"bad": 1}] * 500, {"id": "best", "token_ids": marked_ids}]
    page, _ = scan(records, status=1)
    assert len(page.texts("article")) == 50
    assert page.texts("h3")[0].endswith("id best")
    assert page.texts("h3")[1].endswith("record 15")
    assert "These are the first 20 of 500" in page.source
    assert len(page.source) < 50_000
    assert len(scan([long] * 3, "--spans")[0].source) < 20_000


def test_any_number_of_threads_gives_the_same_page(scan, marked_ids):
    records = ([{"token_ids": [1]}] * 400 + [{"token_ids": marked_ids}, {"bad": 1}]) * 60
    pages = (scan(records, "--threads", count, status=1)[0] for count in (1, 6))
    one, many = (page.source.replace(page.texts("time")[0], "a day") for page in pages)
    assert one == many


def test_a_report_that_cannot_be_written_fails_the_scan(scan, marked_ids):
    records = [{"token_ids": marked_ids}]
    assert "absent/report.html" in scan(records, html="absent/report.html", status=2)
    assert "No space left" in scan(records, html="/dev/full", status=2)


def test_a_few_texts_lead_with_their_results(scan, generate, human):
    marked = generate("It is better to")
    records = [{"text": human[:900]}, {"id": "m", "text": marked}, {"text": "Hi"}, {"other": 1}]
    page, results = scan(records, status=1)
    rows = page.table("Text")
    assert [row[:2] for row in rows] == [
        ["input.jsonl, record 1", "Not detected"],
        ["input.jsonl, record 2, id m", "Watermarked"],
        ["input.jsonl, record 3", "Too short"],
        ["input.jsonl, record 4", "Not scored"],
    ]
    assert rows[0][2:] == [f"{results[0]['p_value']:.2g}", str(results[0]["num_scored_tokens"])]
    assert page.source.index("<table>") < page.source.index("<p>")
    assert page.texts("svg") == [] and page.texts("blockquote") == [marked]


@pytest.mark.parametrize(("count", "rows", "plots"), [(0, 0, 0), (20, 20, 0), (21, 0, 1)])
def test_many_texts_get_the_plot_instead(scan, count, rows, plots):
    page, _ = scan([{"token_ids": [1]}] * count)
    assert (len(page.table("Text")), len(page.texts("svg"))) == (rows, plots)


def test_the_page_says_when_and_with_what(philomark, tmp_path):
    def today():
        return datetime.datetime.now(datetime.UTC).date().isoformat()

    key = 0xFEDCBA9876543210
    profiles = [
        {"name": "<i>", "key": key, "tokenizer": str(TOKENIZER)},
        {"name": "new", "key": key + 1, "algorithm": "dual_key_gumbel", "context_width": 2},
    ]
    (tmp_path / "philomark.yaml").write_text(json.dumps({"profiles": profiles, "active": "new"}))
    before = today()
    philomark("detect", "--html", "r.html", "--spans", stdin="[1]", env={"TZ": "EAST-23"})
    page = Page(tmp_path / "r.html")
    assert page.texts("time")[0] in (before, today())
    assert page.texts("header")[0].endswith(philomark("--version").stdout.strip())
    assert page.table("Profile") == [
        ["<i>", "gumbel", "4", str(TOKENIZER)],
        ["new", "dual_key_gumbel", "2", "none"],
    ]
    assert "copying was off. The search for marked passages was on" in page.source
    assert str(key) not in page.source and f"{key:x}" not in page.source


def listed(name, contents):
    return [name, f"{len(contents):,}", hashlib.sha256(contents).hexdigest()]


def test_each_input_has_the_digest_of_its_stored_bytes(philomark, config, tmp_path, human):
    line = b'{"text": "words"}\n'
    files = {
        "in/<b>.txt": "Two\r\nlines".encode("utf-16"),
        "in/broken.jsonl.gz": gzip.compress(line) + b"junk" * 100_000,
        "in/empty.jsonl": b"",
        "in/long.txt": human[:900_000].encode(),
        "in/many.jsonl.gz": gzip.compress(line * 30_000),
        "in/page.html": b"<p>A document, converted or not.</p>",
        "in/refused.zip": b"PK\3\4" * 100_000,
    }
    (tmp_path / "in").mkdir()
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    (tmp_path / "in/void").symlink_to("absent")
    options = ["--html", "r.html", "--max-record-size", "1K"]
    philomark("detect", "-c", config, *options, "in", "-", stdin=line * 9000, status=1)
    assert Page(tmp_path / "r.html").table("File") == [
        *(listed(*file) for file in files.items()),
        ["in/void", "", "None, as it could not be opened"],
        listed("standard input", line * 9000),
    ]


def test_a_pipe_that_is_refused_is_not_read_on(philomark, config, tmp_path):
    philomark("detect", "-c", config, "--html", "r.html", "/dev/zero", status=1)
    assert "not read to its end" in Page(tmp_path / "r.html").table("File")[0][2]


def test_very_many_inputs_share_one_digest(philomark, tmp_path, marked_ids):
    files = {f"in/{number:04}.json": b"[%d]" % number for number in range(1100)}
    files["in/1050.json"], files["in/1060.json"] = json.dumps(marked_ids).encode(), b"{}"
    (tmp_path / "in").mkdir()
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    (tmp_path / "philomark.yaml").write_text("key: 42\np_value_threshold: 1e-9\n")
    philomark("detect", "--html", "r.html", "in", status=1)
    page = Page(tmp_path / "r.html")
    rows = [listed(*file) for file in files.items()]
    assert page.table("File") == [*rows[:1000], rows[1050], rows[1060]]
    assert "1,002 of 1,100 inputs" in page.texts("p")[-1]
    digests = "".join(row[2] + "\n" for row in rows)
    assert page.texts("code")[-1] == hashlib.sha256(digests.encode()).hexdigest()
