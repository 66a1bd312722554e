"""The examples in the README and the manual work as written.

A block's language says what happens to it. A page's `python` blocks run as one script, and so do
its `bash` blocks. A `c` block with a main function is built and run, and a `yaml` block is loaded
as a config. Everywhere, the C names, the options of `philomark`, the links and the paths into the
source must exist.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("PHILOMARK_BUILD", "build")).resolve()
PACKAGE_README = ROOT / tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["readme"]
PAGES = [ROOT / "README.md", PACKAGE_README, *sorted(ROOT.glob("docs/*.md"))]
RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)")
SOURCE_PATH = re.compile(
    r"`((?:cmake|docs|examples|include|kernels|python|src|tests|tools)/[\w./]*)[` ]"
)
CONFIG = "secret_file: philomark.secret\ntokenizer: tokenizer.json\nopening_nats: 5\n"
KEY_SOURCE = re.compile(r"\b(key|keys|keys_file|key_file|key_env|secret_file|secret_env):")


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [code for language, code in found if language in languages]


def scripts(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return [pytest.param("\n".join(blocks(page, language)), id=name_of(page)) for page in pages]


def examples(language, holding=""):
    found = [(page, code) for page in PAGES for code in blocks(page, language)]
    return [pytest.param(code, id=name_of(page)) for page, code in found if holding in code]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """A folder with a config, its secret and a tokenizer, and the command on the path."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)
    shutil.copy(ROOT / "examples/ngram/tokenizer.json", tmp_path)
    Path("philomark.yaml").write_text(CONFIG)
    Path("philomark.secret").write_text("5e" * 32)


@pytest.mark.slow
@pytest.mark.parametrize("script", scripts("python"))
def test_python(script):
    run(sys.executable, "-c", script)


@pytest.mark.parametrize("script", scripts("bash"))
def test_bash(script):
    if "philomark init" in script:
        Path("philomark.yaml").unlink()
        Path("philomark.secret").unlink()
    run("bash", "-euo", "pipefail", "-c", script)


@pytest.mark.parametrize("program", examples("c", holding="int main("))
def test_c(program):
    Path("example.c").write_text(program)
    folders = [BUILD / "src/text", BUILD]
    search = [flag for folder in folders for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
    libraries = ["-lphilomark_text", "-lphilomark", "-lm"]
    run("cc", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", "example.c", *search, *libraries)
    run("./a.out")


@pytest.mark.parametrize("config", examples("yaml"))
def test_yaml(config):
    for number, name in enumerate(re.findall(r"[\w-]+\.secret", config)):
        Path(name).write_text(f"{number:064x}")
    Path("philomark.yaml").write_text(config if KEY_SOURCE.search(config) else config + "key: 42\n")
    run("philomark", "info", "-c", "philomark.yaml")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_names_options_and_links_exist(page):
    headers = "".join(header.read_text() for header in ROOT.glob("include/philomark/*.h"))
    c_name = re.compile(r"\b(?:pm|PM)_\w*[A-Za-z0-9]\b")
    assert set(c_name.findall("".join(blocks(page, "c", "cpp")))) <= set(c_name.findall(headers))

    shell = "".join(blocks(page, "sh", "bash", "console")).replace("\\\n", "")
    for command, rest in re.findall(r"(?:^|[$|] )philomark ([a-z-]+)([^|#\n]*)", shell, re.M):
        known = re.findall(r"--[a-z-]+", run("philomark", command, "--help"))
        assert set(re.findall(r"--[a-z-]+", rest)) <= set(known), command

    for path, anchor in RELATIVE_LINK.findall(prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"

    for path in SOURCE_PATH.findall(prose(page)):
        assert path.endswith("/VERSION") or (ROOT / path).exists(), path


def test_the_package_readme_can_stand_alone():
    """A package index shows it without the files around it."""
    assert not RELATIVE_LINK.findall(prose(PACKAGE_README))
