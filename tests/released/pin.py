"""Records what a release does, from that release's own build.

docs/developing.md gives the steps, under "Releasing".
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


def run_client(client: Path, folder: Path, build: Path, *arguments: str) -> str:
    """Runs a Python client in `folder`, on the command and the package of `build`."""
    path = f"{build / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(build / "python")}
    command = [sys.executable, str(client), *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True, timeout=600)


def observe(client: Path, build: Path) -> Any:
    """What a Python client gets from `build`. It works in a copy of its folder."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(client.parent, scratch, dirs_exist_ok=True)
        return json.loads(run_client(client, Path(scratch), build))


def expectation_of(client: Path) -> Path:
    return client.parent / "expected" / f"{client.stem}.json"


def store(folder: Path, build: Path) -> None:
    """Adds to stored/ the files that the release writes. The package's refer to the command's."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(folder, scratch, dirs_exist_ok=True)
        for name in ("client_command.py", "client_package.py"):
            run_client(folder / name, Path(scratch), build, "--store")
        shutil.copytree(Path(scratch, "stored"), folder / "stored", dirs_exist_ok=True)


def observe_c_client(folder: Path, build: Path) -> bytes:
    places = [build, build / "src/text"]
    search = [flag for place in places for flag in (f"-L{place}", f"-Wl,-rpath,{place}")]
    with tempfile.TemporaryDirectory() as scratch:
        program = f"{scratch}/client"
        source = [f"-I{folder / 'include'}", f"{folder / 'client.c'}"]
        libraries = ["-lphilomark_text", "-lphilomark"]
        subprocess.check_call(["cc", *source, *search, *libraries, "-o", program])
        return subprocess.check_output([program, folder])


def readable(value: Any) -> str:
    """Indented JSON, with each innermost list and object on one line."""
    innermost = re.compile(r"[\[{]\n(?:.*[^\[{\n]\n)+? *[\]}]")
    text = json.dumps(value, indent=1)
    return innermost.sub(lambda found: json.dumps(json.loads(found[0])), text) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="tests/released/VERSION")
    parser.add_argument("source", type=Path, help="a checkout of the release, built in build/")
    arguments = parser.parse_args()
    folder, source = arguments.folder.resolve(), arguments.source.resolve()
    build = source / "build"

    shutil.copytree(source / "include", folder / "include", dirs_exist_ok=True)
    (folder / "include/.clang-format").write_text("DisableFormat: true\n")
    if not (folder / "stored/init").exists():
        store(folder, build)
    (folder / "expected").mkdir(exist_ok=True)
    (folder / "expected/client.txt").write_bytes(observe_c_client(folder, build))
    for client in sorted(folder.glob("client_*.py"), reverse=True):
        expectation_of(client).write_text(readable(observe(client, build)))


if __name__ == "__main__":
    main()
