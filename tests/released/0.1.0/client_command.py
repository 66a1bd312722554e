"""Scripts written against the command of release 0.1.0. Prints statuses and results as JSON.

It runs in a copy of its folder, with `philomark` on the path. With `--store`, it has the command
write what a user would keep.
"""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

# Each runs in inputs/, and prints JSON Lines or nothing.
LINES = [
    "philomark detect answers.jsonl",
    "philomark detect --spans --json --threads=2 - <answers.jsonl",
    "philomark detect chat.jsonl",
    "philomark detect --max-record-size 1K bad-record.jsonl",
    "philomark detect nested.json --text-field outputs.0.text --id-field=meta.name",
    "philomark detect nested.json --text-field outputs.0.text --tokens-field outputs.0.ids",
    "head -n 4 answers.jsonl | tail -n 1 | philomark detect --tokens-field ''",
    "philomark detect sheet.csv table.tsv answer.txt utf-16.txt",
    "philomark detect --keep-crlf --format CSV <sheet.csv",
    "philomark detect --format lines -- lines.txt",
    "philomark detect --encoding windows-1252 windows-1252.csv",
    "philomark detect packed.jsonl.gz packed.jsonl.zst",
    "mkdir -p logs/old && cp answer.txt logs && cp table.tsv logs/old && philomark detect logs",
    "philomark detect -q -oout.jsonl answer.txt && cat out.jsonl",
    "philomark detect --quiet --output new.jsonl --resume answer.txt && cat new.jsonl",
    "philomark detect --html report.html --html-token-scores answer.txt && test -s report.html",
    "philomark detect -c ../stored/config/philomark.yaml --tokenizer . answer.txt",
    "philomark detect --config ../stored/calibrated/philomark.yaml boilerplate.jsonl",
    "philomark tokenize --tokenizer tokenizer.json --threads 1 chat.jsonl",
    "philomark tokenize --tokenizer . answer.txt | philomark detect",
    "philomark calibrate boilerplate.jsonl -o a.bin",
    "philomark calibrate boilerplate.jsonl --output b.bin --min-documents 2 --max-memory 16M"
    " --profile default",
    "philomark export-vllm",
    "philomark export-vllm -c ../stored/init/philomark.yaml",
    "philomark init fresh >&2 && philomark info -c fresh/philomark.yaml >&2",
    "philomark keygen one.secret >&2 && test -s one.secret",
    "philomark --version >&2 && philomark --help >&2 && philomark detect -h >&2",
    "philomark keygen philomark.yaml",
    "philomark init ../stored/init",
    "philomark detect absent.jsonl",
    "philomark detect -c absent.yaml answer.txt",
    "philomark detect --no-such-option",
    "philomark no-such-command",
]

TOKEN = "this-token-is-no-secret"
AUTHORISED = {"Authorization": f"Bearer {TOKEN}"}
SERVERS = {
    "plain": [],
    "spans": ["--spans", "--threads", "2", "--timeout", "60", "--max-connections", "8"],
    "guarded": ["--token-file", "token", "--verdicts-only", "--max-body", "2K"],
}

# The scans to stop: the input, the records that are done by then, and the options.
STOPPED = {
    "resume-bad-record": ("bad-record.jsonl", 5, ["--max-record-size", "1K"]),
    "resume-chat": ("chat.jsonl", 2, ["--spans"]),
}


def stop_scan(folder, source, records, options):
    """Kills a scan of a pipe once its checkpoint counts `records`."""
    Path(folder).mkdir()
    lines = Path(source).read_bytes().splitlines(keepends=True)
    scan = ["philomark", "detect", *options, "-o", f"{folder}/out.jsonl"]
    checkpoint = Path(folder, "out.jsonl.resume")
    with subprocess.Popen(scan, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"".join(lines[: records - 1]))
        time.sleep(2)  # The next record then finds a checkpoint due.
        process.stdin.write(lines[records - 1])
        time.sleep(2)
        process.kill()
    assert json.loads(checkpoint.read_text())["records"] == records


def copy_with_fixed_time(source, target):
    """A checkpoint holds the times of its inputs, which git does not keep."""
    shutil.copy(source, target)
    os.utime(target, (1_700_000_000, 1_700_000_000))
    return target


def store():
    for line in [
        "philomark init ../stored/init",
        "philomark keygen ../stored/keygen.secret",
        "mkdir ../stored/calibrated ../stored/resume-file",
        "philomark calibrate boilerplate.jsonl -o ../stored/calibrated/exclusions.bin",
    ]:
        subprocess.run(line, shell=True, check=True, stdout=sys.stderr)
    settings = "key: 42\ntokenizer: ../../inputs\nexclusions: exclusions.bin\n"
    Path("../stored/calibrated/philomark.yaml").write_text(settings)
    for name, scan in STOPPED.items():
        stop_scan(f"../stored/{name}", *scan)
    source = copy_with_fixed_time("sheet.csv", "dated.csv")
    subprocess.run(["philomark", "detect", source, "-o", "../stored/resume-file/out.jsonl"])


def without_wording(value):
    if isinstance(value, list):
        return [without_wording(item) for item in value]
    if isinstance(value.get("error"), str) and value["error"]:
        return value | {"error": "a message"}
    return value


def results(text):
    return [without_wording(json.loads(line)) for line in text.splitlines()]


def run(line):
    done = subprocess.run(line, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    return {"status": done.returncode, "results": results(done.stdout)}


def resumed(name, arguments):
    """Finishes a stored scan, which must end with the results of a whole one."""
    output = Path(f"../stored/{name}/out.jsonl")
    status = run(f"philomark detect {arguments} -o {output} --resume")["status"]
    got = {"status": status, "results": results(output.read_text())}
    return {"resumed": got, "whole": run(f"philomark detect {arguments}")}


def checkpoints():
    got = {
        name: resumed(name, f"{' '.join(options)} <{source}")
        for name, (source, _, options) in STOPPED.items()
    }
    got["resume-file"] = resumed("resume-file", copy_with_fixed_time("sheet.csv", "dated.csv"))
    ids = "../stored/resume-ids"
    got["resume-ids"] = resumed("resume-ids", f"-c {ids}/philomark.yaml <{ids}/in.jsonl")
    return got


def ask(port, method, route, body=None, headers=AUTHORISED):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, route, body and body.encode(), headers)
    reply = connection.getresponse()
    got = {"status": reply.status, "body": without_wording(json.load(reply))}
    connection.close()
    return got


def replies(port):
    records = Path("answers.jsonl").read_text().splitlines()
    return {
        "health": ask(port, "GET", "/health", headers={}),
        "text": ask(port, "POST", "/detect", records[0]),
        "array": ask(port, "POST", "/detect", f"[{','.join(records[1:6])}, {{}}]"),
        "no token": ask(port, "POST", "/detect", records[2], headers={}),
        "long": ask(port, "POST", "/detect", json.dumps({"token_ids": list(range(600))})),
        "not JSON": ask(port, "POST", "/detect", "{"),
        "nothing to score": ask(port, "POST", "/detect", "{}"),
        "other route": ask(port, "GET", "/absent"),
        "other method": ask(port, "GET", "/detect"),
    }


def serve(options):
    Path("token").write_text(TOKEN)
    command = ["philomark", "serve", "--host", "127.0.0.1", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:(\d+)", line) for line in server.stderr)
            got = replies(int(next(filter(None, addresses))[1]))
        finally:
            server.terminate()
    return got | {"status after SIGTERM": server.returncode}


def main():
    os.chdir("inputs")
    if "--store" in sys.argv:
        return store()
    got = {
        "lines": {line: run(line) for line in LINES},
        "checkpoints": checkpoints(),
        "servers": {name: serve(options) for name, options in SERVERS.items()},
    }
    return print(json.dumps(got))


main()
