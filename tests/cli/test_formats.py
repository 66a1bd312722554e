"""Every input format, as people save it. The byte tokenizer shows exactly which text was read."""

import csv
import gzip
import io
import json
import os
import random
import shutil
import subprocess

import pytest

RECORDS = [
    ("a1", "plain"),
    ("b2", 'commas, semicolons; "quotes" and a\ttab'),
    ("c3", "two\nlines\n\nand a blank one"),
    ("d4", " naïve café 日本語 🙂 "),
    ("e5", '"starts with a quote'),
    ("f6", "back\\slash {[brackets]} \\"),
]
OBJECTS = [{"id": name, "text": text, "n": 1} for name, text in RECORDS]


def table(delimiter=",", header=("id", "text", "n"), records=RECORDS, end="\n", **options):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator=end, **options)
    writer.writerows([header, *[(name, text, 1) for name, text in records]])
    return out.getvalue()


def lines(objects=OBJECTS, **options):
    return "".join(json.dumps(item, **options) + "\n" for item in objects)


def zstd(data, *options):
    if not shutil.which("zstd"):
        pytest.skip("the zstd command is not installed")
    return subprocess.run(["zstd", *options], input=data, capture_output=True, check=True).stdout


def outcome(result):
    return result["error"] if "error" in result else bytes(result["token_ids"]).decode()


@pytest.fixture
def tokenize(philomark, byte_tokenizer, tmp_path):
    """Saves `data` as `name`, or pipes it in for "-", and returns what `tokenize` prints."""

    def run(name, data, *options, status=0):
        data = data.encode() if isinstance(data, str) else data
        if name != "-":
            (tmp_path / name).write_bytes(data)
        command = ("tokenize", "--tokenizer", byte_tokenizer, *options, name)
        return philomark(*command, stdin=data if name == "-" else b"", status=status).results

    return run


@pytest.fixture
def read(tokenize):
    return lambda *arguments: [(item.get("id"), outcome(item)) for item in tokenize(*arguments)]


@pytest.fixture
def texts(tokenize):
    """The text, or the error, of each result."""
    return lambda *arguments, **options: [outcome(i) for i in tokenize(*arguments, **options)]


CLEAN = {
    "a.jsonl": lines(ensure_ascii=False),
    "escaped.ndjson": lines(),
    "a.json": json.dumps(OBJECTS, ensure_ascii=False),
    "indented.json": json.dumps(OBJECTS, indent=2),
    "jq.json": lines(indent=2),
    "a.csv": table(),
    "a.tsv": table("\t"),
}
SAVED = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "blank lines": lambda text: f"\n \n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip members": lambda text: b"".join(gzip.compress(bytes([b])) for b in text.encode()),
    "padded gzip": lambda text: gzip.compress(text.encode()) + bytes(512),
    "utf-16 in gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "zstd": lambda text: zstd(text.encode()),
    "zstd frames": lambda text: zstd(text.encode()[:50]) + zstd(text.encode()[50:], "--long=30"),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("name", CLEAN)
def test_saved_forms_read_as_clean_ones_by_name_and_by_content(read, name, form):
    data = SAVED[form](CLEAN[name])
    assert read(name, data) == RECORDS
    assert read("-", data) == RECORDS


TABLES = {
    "semicolons": table(";"),
    "bars": table("|"),
    "tabs": table("\t"),
    "sep line": "sep=;\n" + table(";"),
    "unusual sep": "sep=^\r\n" + table("^"),
    "title": 'Export, 1 May\n"Made by ""us""",,\n\n' + table(),
    "upper case": table(header=("ID", "Text", "N")),
    "padded": table(header=(" id ", "\xa0text  ", " n")),
    "wrapped heading": '"a\nb",id,text\n'
    + "".join("," + table(header=row, records=[]) for row in RECORDS),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "empty rows": table().replace("b2", ",,\n\n , ,\nb2") + ",,\n",
    "nan elsewhere": table().replace(",1\n", ",NaN\n"),
    "trailing delimiter": table().replace(",1\n", ",1,\n"),
    "trailing cell left out": table().replace(",1\n", "\n"),
    "space before quote": table().replace('b2,"', 'b2, "'),
    "old mac": table(end="\r", quoting=csv.QUOTE_ALL),
    "joined": table(records=RECORDS[:2]) + "\ufeff" + table(records=RECORDS[2:]),
    "joined, other columns": table(records=RECORDS[:2])
    + table(header=("Text", "ID"), records=[row[::-1] for row in RECORDS[2:]]).replace(
        ",1\n", "\n"
    ),
    "title that says text": "Text,,\n\n" + table(),
    "facts above": "Made,1 May\nFormat,text\n" + table(),
    "dos end mark": table() + "\x1a",
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_as_spreadsheets_save_them(read, form):
    assert read("a.csv", TABLES[form]) == RECORDS


@pytest.mark.parametrize("form", sorted(TABLES.keys() - {"title that says text"}))
def test_the_same_tables_through_a_pipe(read, form):
    assert read("-", TABLES[form]) == RECORDS


def test_a_piped_table_is_never_one_text(texts):
    assert texts("-", "text\none\ntwo\n") == ["one", "two"]
    error, rest = texts("-", "id,text\n1,bare, comma\n2,b\n", status=1)
    assert "has 3 cells" in error and rest == "b"
    (error,) = texts("-", table(header=("id", "body", "n")), status=1)
    assert "--text-field" in error


@pytest.mark.parametrize(
    "prose",
    [
        "Text\nA heading, and prose.\n",
        "Roses are red,\nviolets are blue,\nsugar is sweet,\n",
        "Yes, I do.\nNo, you do not.\nWell, then.\n",
        "int a;\nint b;\nint c;\n",
        "1,2\n3,4\n5,6\n",
        "| id | text |\n|---|---|\n| 1 | a |\n",
    ],
)
def test_piped_prose_is_never_a_table(texts, prose):
    assert texts("-", prose) == [prose]


def test_prose_above_a_table_in_a_text_file_is_kept(texts):
    prose = "Many words. " * 30 + "\n" + table("\t")
    assert texts("a.txt", prose) == [prose]


@pytest.mark.parametrize(
    "data",
    [
        "id,type,body\n1,text,Hello\n2,image,a.png\n",
        "who,type,body\nAda,text,Hello\nBo,text,Hi\n",
        "user,type,response\nbob,text,A long answer\n",
        "user,type,response\nbob,text,yes\n",
        "user,type,response,notes\nbob,text,A long answer\n",
        "user, type, response\nbob, text, A long answer\n",
        "user,lang,type,response\nbob,id,text,Selamat pagi\n",
        "user,type,2024 response\nbob,text,A long answer\n",
        "user,type,\nbob,text,A long answer\nann,text,Yes\n",
        "user,lang,type,response\nbob,id,text,halo\nann,en,text,Hello there\n",
        "user, type, response\nbob,text,A long answer\n",
        "user,type,2024\nbob,text,A long answer\n",
        ",type,response\n0,text,A long answer\n",
        "response\nImages, text, and sound\nA long answer\n",
        "user;response\nbob;Images, text, and sound\n",
        "Export\nuser,type,response\nann,image,a.png\nbob,Text,A long answer\n",
        "1,text,Hello\n2,text,Hi\n",
        'n,body\n1,"Your table:\nid,text\n1,a"\n',
    ],
)
def test_a_cell_that_says_text_is_no_header(texts, data):
    (error,) = texts("a.csv", data, status=1)
    assert "found no header" in error and "--text-field" in error and "rows above" in error


def test_the_first_text_below_a_title_may_be_the_word_text(texts):
    assert texts("a.csv", "Export\nid,text\na,text\nb,Hello\n") == ["text", "Hello"]


def test_a_title_as_wide_as_the_header_is_still_a_title(texts):
    assert texts("a.csv", "Export, 1 May\nwho,text\nAda,Hello\nwho,text\n") == ["Hello"]
    assert texts("a.csv", "Our survey, May edition\nWho asked,text\nAda,Hello\n") == ["Hello"]
    assert texts("a.csv", "Exported,2024-05-01\nwho,text\nAda,Hello\n") == ["Hello"]
    assert texts("a.csv", "Survey,May,Final\nid,who,text\n1,Ada,Hello\n") == ["Hello"]
    assert texts("a.csv", "Survey,May\nid,text\nAda,Hello\n") == ["Hello"]


@pytest.mark.parametrize("key", ["2", "bob"])
@pytest.mark.parametrize("text", ["Selamat pagi", "Halo", "halo", "ya!", "早上好", "42", ""])
def test_a_row_that_says_id_and_text_is_no_new_header(read, key, text):
    data = f"id,lang,type,text\n1,en,text,Hello\n{key},id,text,{text}\n3,fr,text,Bonjour\n"
    assert read("a.csv", data) == [("1", "Hello"), (key, text), ("3", "Bonjour")]


def test_nor_is_it_in_a_table_of_ids(texts):
    data = "who,lang,type,ids\nann,en,text,[97]\nbob,id,text,[98]\ncy,fr,text,[99]\n"
    assert texts("a.csv", data, "--tokens-field", "ids") == ["a", "b", "c"]


def test_a_title_that_says_text_gives_way_to_the_header(read):
    assert read("a.csv", "Made,1 May\nFormat,text\nid,n,text\na,1,Hello\n") == [("a", "Hello")]


@pytest.mark.parametrize("edge", range(0, 40, 3))
def test_the_row_below_settles_a_doubt_wherever_a_read_ends(texts, edge):
    head = "id,lang,type,text\na,en,text,"
    first = "x" * (65_536 - len(head) - edge)
    for rows, rest in [
        ("b,id,text,halo\nc,fr,text,Salut\n", ["halo", "Salut"]),
        ("b,id,text,halo\n", ["halo"]),
        ("source,id,text,label\nweb,2,two,good\n", ["two"]),
    ]:
        assert texts("a.csv", f"{head}{first}\n{rows}") == [first, *rest]


@pytest.mark.parametrize("row", ["id,text", "yes,text", "send,text,now"])
def test_a_row_of_one_column_that_says_text_is_no_header(texts, row):
    assert texts("a.csv", f"text\n{row}\nNo\n{row}\n") == [row, "No", row]


@pytest.mark.parametrize(
    "data",
    [
        "id,lang,text\n1,en,one\nid,text,source\n2,two,web\n",
        "id,text\n1,one\nCreated At,ID,Text\ntoday,2,two\n",
        "id,lang,text\n1,en,one\nid,text,Full name\n2,two,Bo\n",
        "id,lang,text\n1,en,one\ntext,id,Full name\ntwo,2,Bo\n",
        "id,text\n1,one\ntext,label\ntwo,good\n",
        "text\none\nid,text\n2,two\n",
        "text,label,lang\none,good,en\nid,text\nb,two\n",
        "who\tlang\ttext\nann\ten\tone\nnote\ttext\tid\n\ttwo\t2\n",
        "text,label\none,a\nLabel,Text\nb,two\n",
        "Text\nwho,text\nAda,one\nBo,two\n",
        "Text\nid;text\n1;one\n2;two\n",
    ],
)
def test_a_joined_header_of_names_is_followed(texts, data):
    assert texts("a.csv", data) == ["one", "two"]


def test_a_row_that_says_text_twice_is_no_header(texts):
    assert texts("a.csv", "type,text\ntext,Text\nimage,A cat\n") == ["Text", "A cat"]


def test_a_comma_may_follow_the_quoted_cell_of_one_column(texts):
    *kept, error = texts("a.csv", 'text\n"one",\n"a, b",,\n"two",three\n', status=1)
    assert kept == ["one", "a, b"] and "2 cells" in error


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "-"])
def test_in_a_table_of_one_column_the_row_is_the_text(texts, name):
    rows = ["Well, yes", "Roses are red,", 'He said, "go', "Name, id, text", "a\tb;c"]
    assert texts(name, "text\n" + "\n".join(rows) + '\n"x, ""y"""\n') == [*rows, 'x, "y"']


JSONS = {
    "nan": lines([{**item, "n": float("nan"), "m": float("-inf")} for item in OBJECTS]),
    "null ids": lines([{**item, "token_ids": None} for item in OBJECTS]),
    "joined with marks": "".join("\ufeff" + lines([item]) for item in OBJECTS),
    "cr": lines().replace("\n", "\r"),
    "no line ends": lines().replace("\n", ""),
    "commas": lines().replace("\n", ",\n"),
    "array": json.dumps(OBJECTS),
    "one a line": "[\n" + lines().replace("\n", ",\n") + "]\n",
    "two arrays": json.dumps(OBJECTS[:2]) + "\n" + json.dumps(OBJECTS[2:]),
    "escaped key": lines().replace('"text"', '"t\\u0065xt"'),
    "nested namesake": lines([{**item, "meta": {"text": "no", "id": 0}} for item in OBJECTS]),
}


@pytest.mark.parametrize("form", JSONS)
@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_json_as_programs_save_it(read, name, form):
    assert read(name, JSONS[form]) == RECORDS


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.tsv"])
@pytest.mark.parametrize("form", ["clean", "utf-16", "gzip", "zstd"])
def test_records_survive_the_edges_of_every_buffer(read, name, form):
    rng = random.Random(1)
    words = ["a", " ", '"', "\\", ",", "\n", "\t", "é", "🙂", "{", "]", "word " * 9]
    records = [(f"r{i}", "".join(rng.choices(words, k=rng.randrange(60)))) for i in range(3000)]
    records.insert(1500, ("long", "".join(rng.choices(words, k=60000))))
    objects = [{"id": key, "text": text} for key, text in records]
    data = {
        "a.jsonl": lambda: lines(objects, ensure_ascii=False),
        "a.json": lambda: json.dumps(objects),
        "a.csv": lambda: table(records=records),
        "a.tsv": lambda: table("\t", records=records),
    }[name]()
    assert read(name, SAVED[form](data), "--threads", 3) == records


def test_a_text_file_is_one_record(texts):
    prose = "Some words, text, and more.\n\n[1] A note {in braces}\nid,text\n"
    for name in ["a.txt", "a.md", "README", "-"]:
        assert texts(name, prose) == [prose]
    listing = "Images, text, and sound.\nOne, two, three.\n"
    assert texts("-", listing) == [listing]
    assert texts("a.md", "Your table:\n" + table()) == ["Your table:\n" + table()]
    assert texts("empty.txt", "") == [""]
    assert texts("answer.txt", '{"city": "Oslo"}\n') == ['{"city": "Oslo"}\n']
    assert texts("-", "[laughs] Well.\n") == ["[laughs] Well.\n"]


@pytest.mark.parametrize("name", ["answer.txt", "answer.md"])
@pytest.mark.parametrize(
    "answer",
    [
        '{"text": "Hi", "mood": "glad"}\n\nThat is the object.\n',
        '{"text": "Hi"} is the object.\n',
        '{"text": "Hi"}\n{"text": "Ho"}\nThose are the objects.',
        '{"text": "Hi"}\n{"text": "Ho"} is the second.\n',
        '{"text": "Hi"} is the first, and\n{"text": "Ho"}\n',
        '{\n  "text": "Hi"\n}\n',
        '[{"text": "Hi"}, {"text": "Ho"}]\nThat is the list.\n',
        "text,label\nGreat,good\nDull,bad\nThat is the table.\n",
        "id,text\n1,Great\n2,Dull\n\nAs you see, it is short.\n",
        "id\ttext\n1\tGreat\nThat is the table.\n",
        "Here:\nid\ttext\n1\tGreat\n",
        "id,text\n",
    ],
)
def test_an_answer_that_opens_as_records_do_is_one_text(texts, name, answer):
    assert texts(name, answer) == [answer]


def test_records_are_found_under_a_text_name(read, texts):
    assert read("log.txt", lines()) == RECORDS
    assert read("export.txt", table()) == RECORDS
    assert texts("export.txt", "text,note\none,\ntwo,ok\n") == ["one", "two"]
    assert read("export.txt", "sep=;\n" + table(";")) == RECORDS
    assert texts("export.txt", "sep=,\ntext\none\ntwo\n") == ["one", "two"]
    assert read("titled.txt", "Export\t\t\n\t\t\n" + table("\t")) == RECORDS
    *kept, error = texts("cut.txt", lines() + '{"te', status=1)
    assert len(kept) == len(RECORDS) and "ends early" in error
    assert read("excel.txt", table("\t").encode("utf-16")) == RECORDS


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "-"])
def test_an_empty_input_has_no_records(texts, name):
    assert texts(name, "") == []
    assert texts(name, "\ufeff\n") == []


def test_format_overrides_the_guess(texts):
    assert texts("a.jsonl", lines(), "--format", "text") == [lines()]
    assert texts("a.txt", "one\r\n\ntwo", "--format", "lines") == ["one", "two"]
    assert texts("-", "text\none\ntwo\n", "--format", "csv") == ["one", "two"]


def test_crlf_is_kept_on_request_and_always_in_json(texts):
    for name, data in [("a.txt", "a\r\nb\rc"), ("a.csv", 'text\r\n"a\r\nb\rc"\r\n')]:
        assert texts(name, data) == ["a\nb\rc"]
        assert texts(name, data, "--keep-crlf") == ["a\r\nb\rc"]
    assert texts("a.txt", "a\rb\r") == ["a\nb\n"]
    assert texts("a.jsonl", lines([{"text": "a\r\n\0b"}])) == ["a\r\n\0b"]


def test_a_legacy_encoding_is_named_and_never_guessed(texts):
    data = "text\ncafé\nplain\n".encode("cp1252")
    error, plain = texts("a.csv", data, status=1)
    assert "line 2" in error and "--encoding" in error and plain == "plain"
    assert texts("a.csv", data, "--encoding", "windows-1252") == ["café", "plain"]


@pytest.mark.parametrize("encoding", ["UTF-16LE", "UTF-16BE"])
@pytest.mark.parametrize("name", CLEAN)
def test_utf_16_without_a_mark_is_named_and_never_guessed(read, texts, name, encoding):
    data = CLEAN[name].encode(encoding)
    (error,) = texts(name, data, status=1)
    assert f"--encoding {encoding}" in error
    assert read(name, data, "--encoding", encoding) == RECORDS


@pytest.mark.parametrize("spelling", ["UTF-8", "utf-8", "utf8"])
def test_a_bad_byte_in_named_utf_8_spoils_one_record(texts, spelling):
    data = b"text\nfirst\nbad \x81\nlast\n"
    first, error, last = texts("a.csv", data, "--encoding", spelling, status=1)
    assert (first, last) == ("first", "last") and "not valid UTF-8" in error


@pytest.mark.parametrize(("encoding", "text"), [("cp1255", "שלום"), ("cp1258", "xin chào")])
def test_the_last_letter_is_not_held_back(texts, encoding, text):
    assert texts("a.txt", text.encode(encoding), "--encoding", encoding) == [text]


def test_a_mark_outranks_the_option(read):
    assert read("a.csv", table().encode("utf-16"), "--encoding", "windows-1252") == RECORDS


def test_bytes_that_an_encoding_does_not_allow_end_the_file(texts):
    data = b"text\nfirst\nbad \x81\nlast\n"
    first, error = texts("a.csv", data, "--encoding", "windows-1252", status=1)
    assert first == "first" and "line 3" in error and "not valid windows-1252" in error


def test_tsv_without_quoting_keeps_its_quotes(texts):
    rows = ['"Hello," she said', 'a 5" disk', '"never closed']
    assert texts("a.tsv", "text\n" + "\n".join(rows)) == rows


def test_a_quotation_over_several_rows_of_tsv_loses_none(read):
    rows = [("s9", '"Come in.'), ("s10", "Sit down."), ("s11", 'Have some tea."'), ("s12", "Yes")]
    assert read("a.tsv", "id\ttext\n" + "".join(f"{key}\t{text}\n" for key, text in rows)) == rows


@pytest.mark.parametrize(
    "text",
    [
        "if a:\n\tb",
        "Costs:\nitem1\t5",
        "Costs:\ntea\t5\nin all",
        'The "costs":\ntea\t5',
        "1\ta\n2\tb",
    ],
)
def test_a_cell_of_tsv_may_hold_lines_with_tabs(read, text):
    cell = text.replace('"', '""')
    assert read("a.tsv", f'id\ttext\n1\t"{cell}"\n') == [("1", text)]


def test_a_cell_of_tsv_may_lie_between_others(texts):
    assert texts("a.tsv", 'who\ttext\tlabel\nann\t"two\nlines"\tgood\n') == ["two\nlines"]


def test_a_quoted_header_shows_that_tsv_is_quoted(texts):
    assert texts("a.tsv", '"who"\t"text"\n"ann"\t"Costs:\ntea\t5"\n') == ["Costs:\ntea\t5"]


@pytest.mark.parametrize("header", ["id\ttext", "who\ttext", "text\tlabel", "id\ttext\tnote"])
@pytest.mark.parametrize("keys", ["ann bob cy di", "7f 1234 beef a1", " bob cy di", "ann bob  di"])
def test_rows_that_may_be_one_cell_get_an_error_and_a_format_settles_it(texts, header, keys):
    said = ['"Come in.', "Sit down.", 'Have some tea."', "Yes"]
    order = -1 if header.startswith("text") else 1
    rows = ["\t".join(row[::order]) for row in zip(keys.split(" "), said, strict=True)]
    rows[1] += "\tloud" * ("note" in header)
    data = "\n".join([header, *rows])
    error, last = texts("a.tsv", data, status=1)
    assert "line 2" in error and "--format unquoted-tsv" in error and last == "Yes"
    assert texts("a.tsv", data, "--format", "unquoted-tsv") == said
    cell, last = texts("a.tsv", data, "--format", "quoted-tsv")
    assert cell.startswith("Come in.") and cell.endswith("tea.") and last == "Yes"


def test_one_true_cell_of_several_lines_shows_that_tsv_is_quoted(texts):
    said = ["two\nlines", "Costs:\nitem1\t5"]
    assert texts("a.tsv", f'id\ttext\n1\t"{said[0]}"\n2\t"{said[1]}"\n') == said


def test_a_row_that_may_head_another_table_is_data_unless_ids_follow(texts):
    head = "id,lang,type,text\na,en,text,Hello\n"
    assert texts("a.csv", head + "b,id,text,halo\nc,fr,image,chat\n") == ["Hello", "halo", "chat"]
    assert texts("a.csv", head + "source,id,text,label\nweb,r2,two,good\n") == ["Hello", "two"]


def test_the_rows_of_such_a_quotation_may_hold_other_quotes(texts):
    said = ['"Come in.', 'A ""nice"" day.', 'Have some tea."', "Yes"]
    rows = "".join(f'{i}\t"Title"\t{text}\n' for i, text in enumerate(said))
    assert texts("a.tsv", "id\ttitle\ttext\n" + rows) == said


def test_dotted_paths(read):
    record = {"meta": {"run.id": 12345678901234567890}, "out": [{}, {"body": "deep"}]}
    options = ("--text-field", "out.1.body", "--id-field", "meta.run.id")
    assert read("a.jsonl", lines([record]), *options) == [(12345678901234567890, "deep")]
    assert read("a.csv", "meta.run.id,out.1.body\n007,flat\n", *options) == [("007", "flat")]


CHAT = [
    {"role": "system", "content": "rules"},
    {"role": "user", "content": "question"},
    {"role": "assistant", "content": "first"},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "x"}]},
    {"role": "tool", "content": "42"},
    {"role": "assistant", "content": [{"type": "text", "text": "sec"}, {"text": "ond"}, {"x": 1}]},
]
CHOICES = [{"index": 0, "message": CHAT[2]}, {"index": 1, "text": "legacy"}]


@pytest.mark.parametrize(
    ("record", "field", "expected"),
    [
        ({"messages": CHAT}, "text", {"messages.2": "first", "messages.5": "second"}),
        ({"choices": CHOICES}, "text", {"choices.0": "first", "choices.1": "legacy"}),
        ({"conversations": [{"from": "gpt", "value": "hi"}]}, "text", {"conversations.0": "hi"}),
        ({"a": {"turns": CHAT[:3]}}, "a.turns", {"a.turns.2": "first"}),
        ({"body": {"choices": CHOICES[:1]}}, "body", {"body.choices.0": "first"}),
    ],
)
def test_each_assistant_message_is_its_own_result(tokenize, record, field, expected):
    results = tokenize("a.jsonl", lines([{"id": 7, **record}] * 2), "--text-field", field)
    assert [(r["id"], r["message"], outcome(r)) for r in results] == [
        (7, *item) for item in expected.items()
    ] * 2


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "-"])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("count", [1, 2])
def test_a_list_of_messages_is_one_chat(tokenize, name, indent, count):
    results = tokenize(name, lines([CHAT] * count, indent=indent))
    assert [(r["message"], outcome(r)) for r in results] == [
        ("2", "first"),
        ("5", "second"),
    ] * count


def test_messages_that_have_the_text_field_are_records(texts):
    assert texts("a.json", json.dumps(CHAT[1:3]), "--text-field", "content") == [
        "question",
        "first",
    ]


def test_piped_json_is_never_one_text(texts):
    strings = [f'Text\n"{i}"' for i in range(8000)]  # more than is looked at to tell the format
    assert texts("-", json.dumps(strings)) == strings
    assert texts("-", lines(strings)) == strings
    errors = texts("-", "".join(f"{item}\n" for item in OBJECTS), status=1)
    assert len(errors) == len(OBJECTS) and "double quotes" in errors[0]
    dialogue = '"Come in."\n"Thanks," she said.\n'
    assert texts("-", dialogue) == [dialogue]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "log", "-"])
@pytest.mark.parametrize("size", [10, 65_530, 300_000])
@pytest.mark.parametrize(
    "record",
    [
        pytest.param(lambda text: text, id="string"),
        pytest.param(lambda text: {"text": text}, id="object"),
        pytest.param(lambda text: [{"role": "assistant", "content": text}], id="chat"),
        pytest.param(lambda text: [CHAT[1], {"role": "assistant", "content": text}], id="reply"),
    ],
)
def test_a_long_first_record_is_read_as_a_short_one(texts, name, size, record):
    said = ["x" * size, "second", "third"]
    assert texts(name, lines(map(record, said))) == said


@pytest.mark.parametrize(
    ("name", "data", "notes"),
    [
        ("a.jsonl", lines(), []),
        ("a.json", json.dumps(OBJECTS[0]), []),
        ("a.csv", table(";") * 2, []),
        ("a.txt", "Some words.", []),
        ("log", "", []),
        ("log", lines() * 2000, ["read as jsonl"]),
        ("log", table("\t"), ["read as tsv"]),
        ("log", "Some words.", ["read as text"]),
        ("a.txt", table(), ["read as csv"]),
        ("a.txt", "To: Ada\nContent-Transfer-Encoding: 8bit\n\nWords.\n", ["suffix .eml"]),
        ("a.txt", lines() + "Some words.", ["--format jsonl"]),
        ("a.jsonl", json.dumps(OBJECTS), ["read as json,"]),
        ("a.csv", "id,text\n1,a\ntext,id\nb,2\n", ["header of another table"]),
        ("a.tsv", 'id\ttext\n1\t"a\n2\tb"\n', ["rows of their own"]),
        ("a.tsv", 'text\n"a\nb"\n', ["as one cell"]),
        ("a.tsv", 'id\ttext\nx\t"a ""b""\nc\td"\n', ["as one cell"]),
        ("a.csv", "text,label\na,b\nsource,text\n", ["row of names as data"]),
        ("a.csv", "text\na\ntext\nb\n", ["row of names as data"]),
        ("a.tsv", 'id\ttext\n1\t"if a:\n\tb"\n', ["as one cell"]),
        ("a.tsv", 'id\ttext\tnote\na\t"b\nc\td"\n', ["as one cell"]),
        ("a.tsv", table("\t"), []),
        ("a.csv", "Export\n" + table(), []),
        ("a.csv", "user,type\nbob,text,Hello\n", ["below the first as the header"]),
        (
            "a.jsonl",
            lines([{"messages": CHAT}, {"text": "a", "token_ids": [1]}] * 2000),
            ['"messages"', '"token_ids"'],
        ),
    ],
    ids=lambda value: str(value)[:24],
)
@pytest.mark.usefixtures("config")
def test_each_choice_of_the_contents_is_told_once(philomark, tmp_path, name, data, notes):
    for path in (name, "also-" + name):
        (tmp_path / path).write_text(data)
    shown = philomark("detect", name, "also-" + name, "--threads", 3).stderr.split("Scored")[0]
    for line, note in zip(shown.splitlines(), notes, strict=True):
        assert line.startswith(f"philomark: {name}: ") and note in line
    assert philomark("detect", name, "--format", "text").stderr.startswith("Scored")


@pytest.mark.usefixtures("config")
def test_every_command_that_reads_tells_of_a_choice(philomark, byte_tokenizer):
    for command in (["tokenize", "--tokenizer", byte_tokenizer], ["calibrate", "-o", "out"]):
        assert "standard input: read as jsonl" in philomark(*command, stdin=lines()).stderr
        assert "read as csv" in philomark(*command, stdin="id,text\n", status=None).stderr


def test_empty_ids_do_not_hide_a_text(texts):
    option = ("--tokens-field", "ids")
    records = [{"text": "a"}, {"messages": [CHAT[2]]}, {"choices": [{"text": "b", "ids": []}]}, {}]
    data = lines([{**record, "ids": []} for record in records])
    assert texts("a.jsonl", data, *option) == ["a", "first", "b", ""]
    assert texts("a.csv", "text,ids\na,[]\n", *option) == ["a"]


BAD_LINES = {
    b'{"text": "cut': "ends early",
    b'{"text": "a",}': "column 14: expected a name",
    b'{"text": "a"} b': "more follows",
    b"not json": "invalid JSON",
    b"\0\0\0\0": "invalid JSON",
    b"42": "not an object",
    b'{"body": "a", "n": 1}': 'name one of "body", "n"',
    b'{"data": [{"text": "a"}]}': "unwrapped",
    b'{"text": null}': "is null",
    b'{"text": 5}': "neither a string",
    b'{"text": "\xff"}': "not valid UTF-8",
    b'{"text": "\xed\xa0\x80"}': "not valid UTF-8",
    b'{"text": "\\ud83d."}': "surrogate",
    b'{"text": "\\x"}': "escape",
    b'{"messages": [{"role": "user", "content": "a"}]}': "no text from the assistant",
    b'{"a": ' + b"[" * 100_000: "limit of 256 levels",
}


@pytest.mark.parametrize("bad", BAD_LINES, ids=lambda bad: repr(bad[:24]))
def test_a_bad_line_names_its_place_and_cause_and_spoils_no_other(tokenize, bad):
    good = b'{"text": "good"}\n'
    first, error, last = tokenize("a.jsonl", good + b"\n" + bad + b"\n" + good, status=1)
    assert outcome(first) == outcome(last) == "good"
    assert (error["source"], error["record"], error["verdict"]) == ("a.jsonl", 2, "error")
    assert error["error"].startswith("line 3: ") and BAD_LINES[bad] in error["error"]


@pytest.mark.parametrize("name", ["a.jsonl", "-"])
@pytest.mark.parametrize("bad", ['{"text": "cut', '{"text":', "garbage", "[1, 2", "{"])
def test_a_bad_first_line_does_not_change_the_format(texts, name, bad):
    error, *rest = texts(name, bad + "\n" + lines(), status=1)
    assert error.startswith("line 1: ") and rest == [text for _, text in RECORDS]


def test_a_comment_above_an_array_is_one_error(texts):
    error, *rest = texts("a.json", "// saved, by hand\n" + CLEAN["indented.json"], status=1)
    assert error.startswith("line 1: ") and rest == [text for _, text in RECORDS]


@pytest.mark.parametrize("joint", [",", ",\n"])
@pytest.mark.parametrize(
    "bad", ['{"text": oops}', '{"text": "a"', '{"text": "a", "n": [1}', '{"text": "a}', "oops"]
)
def test_a_broken_element_spoils_no_other(texts, bad, joint):
    data = "[" + joint.join(['{"text": "one"}', bad, '{"text": "two"}', '{"text": "three"}']) + "]"
    first, error, *rest = texts("a.json", data, status=1)
    assert "invalid JSON" in error and [first, *rest] == ["one", "two", "three"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('2,"never closed', "never closed"),
        ('2,"said "hi" twice"', "not doubled"),
        ("2,bare, comma", "has 3 cells"),
        ("2", "ends after 1"),
    ],
)
def test_a_bad_row_spoils_no_other(texts, bad, cause):
    first, error, *rest = texts("a.csv", f'id,text\n1,"a\nb"\n{bad}\n3,c\n4,"d"\n', status=1)
    assert error.startswith("line 4: ") and cause in error
    assert [first, *rest] == ["a\nb", "c", "d"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"id,body\n1,a\n", "--text-field"),
        ("a.csv", b"text,text\na,b\n", "more than one column"),
        pytest.param("a.csv", b"text" + b",n" * 40_000, "64 KiB", id="endless header"),
        ("a.zip", b"PK\x03\x04" + bytes(40), "ZIP"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        ("a.jsonl.xz", b"\xfd7zXZ\0", "xzcat"),
        ("a.jsonl.gz", b"\x1f\x8b" + b"x" * 40, "gzip data is damaged"),
        ("a.csv.gz", gzip.compress(b"id,text\n1,a\n")[:10], "truncated"),
    ],
)
def test_a_file_that_cannot_be_read_gives_one_error_that_says_why(texts, name, data, cause):
    (error,) = texts(name, data, status=1)
    assert cause in error


@pytest.mark.parametrize("form", ["gzip", "zstd"])
@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv"])
def test_a_truncated_archive_keeps_what_came_before_the_cut(texts, name, form):
    rng = random.Random(2)
    whole = [rng.randbytes(200).hex() for _ in range(2000)]
    objects = [{"text": text} for text in whole]
    data = {"a.jsonl": lines(objects), "a.json": json.dumps(objects)}
    packed = SAVED[form](data.get(name, "text\n" + "\n".join(whole)))
    *kept, error = texts(name, packed[: len(packed) * 3 // 4], status=1)
    assert len(kept) > 1200 and kept == whole[: len(kept)]
    assert "truncated" in error and form in error


def test_other_cuts_are_reported_too(texts):
    kept, error = texts("a.json", '[{"text": "a"}, ', status=1)
    assert kept == "a" and "never closed" in error
    kept, error = texts("a.txt.gz", gzip.compress(b"all of it")[:-4], status=1)
    assert kept == "all of it" and "truncated" in error
    whole = gzip.compress(lines([{"text": "a"}]).encode())
    for data, cause in [
        (whole[:-8] + b"CRC!" + whole[-4:], "damaged"),
        (whole + b"?" + whole[1:], "damaged"),
        (whole + whole[:5], "truncated"),
    ]:
        kept, error = texts("a.jsonl.gz", data, status=1)
        assert kept == "a" and cause in error
    kept, error = texts("a.jsonl", lines([{"text": "a"}] * 2).encode("utf-16")[:-7], status=1)
    assert kept == "a" and "line 2" in error


def test_folders_are_read_in_a_fixed_order(philomark, config, tmp_path):
    wanted = ["in/B.txt", "in/a/1.txt", "in/a/10.txt", "in/a/2.txt", "in/b.txt", "in/é.txt"]
    for name in [*reversed(wanted), "in/.hidden", "in/.git/x.txt", "in/philomark.secret"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("words")
    (tmp_path / "in/a/loop").symlink_to("..")
    os.mkfifo(tmp_path / "in/pipe")
    assert [result["source"] for result in philomark("detect", "in/").results] == wanted

    (tmp_path / "in/a/gone.txt").symlink_to("nowhere")
    results = philomark("detect", "in", status=1).results
    assert len(results) == 7 and "No such file" in results[4]["error"]


@pytest.mark.usefixtures("config")
def test_a_huge_record_arrives_whole_among_small_ones(philomark):
    huge = "x" * (5 << 20)
    records = [{"id": key, "text": "ab"} for key in ("before", f"<{huge}>", "after")]
    results = philomark("detect", stdin=lines(records)).results
    assert [result["id"] for result in results] == [record["id"] for record in records]
