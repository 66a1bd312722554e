"""The C libraries as a user gets them: installed, or added to a parent CMake project."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ.get("PHILOMARK_BUILD", ROOT / "build")).resolve()
TOKENIZER = ROOT / "examples/ngram/tokenizer.json"
ROUND_TRIP = "watermarked 79.1384\n"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]

pytestmark = pytest.mark.slow


def run(*command, cwd=None, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_consumer(folder, *options):
    shutil.copytree(HERE / "consumer", folder, dirs_exist_ok=True)
    run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "build")
    return folder / "build"


def check_programs(build):
    for library in ("philomark", "philomark_static"):
        assert run(build / f"{library}_c") == ROUND_TRIP
        assert run(build / f"{library}_cpp") == ROUND_TRIP
    for library in ("philomark_text", "philomark_text_static"):
        assert run(build / f"{library}_c", TOKENIZER) == "4096\n"


def install(build, folder):
    """Installs and then moves the tree, so that nothing can rely on where it was."""
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "prefix")


def library_folder(prefix):
    return next(prefix.rglob("libphilomark.so")).parent


@pytest.fixture(scope="module")
def parent_build(tmp_path_factory):
    """A project that has philomark as a subdirectory, without CUDA."""
    options = ["-DPHILOMARK_CUDA=OFF", "-DPHILOMARK_TEXT=ON", "-DPHILOMARK_INSTALL=ON"]
    return build_consumer(tmp_path_factory.mktemp("parent"), f"-DPHILOMARK_SOURCE={ROOT}", *options)


@pytest.fixture(scope="module")
def full_prefix(tmp_path_factory):
    return install(BUILD, tmp_path_factory.mktemp("full"))


@pytest.fixture(scope="module", params=["without CUDA", "with CUDA"])
def prefix(request, tmp_path_factory):
    if request.param == "without CUDA":
        return install(request.getfixturevalue("parent_build"), tmp_path_factory.mktemp("plain"))
    installed = request.getfixturevalue("full_prefix")
    if "cudart" not in (library_folder(installed) / "pkgconfig/philomark.pc").read_text():
        pytest.skip("this build has no CUDA")
    return installed


def test_add_subdirectory(parent_build):
    check_programs(parent_build)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (parent_build / "CMakeCache.txt").read_text()


def test_find_package(prefix, tmp_path):
    check_programs(build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}"))


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -std=c++11 -x c++"])
def test_pkg_config(prefix, tmp_path, compiler, static):
    libraries = library_folder(prefix)
    for package, source, expected in [
        ("philomark", "round_trip.c", ROUND_TRIP),
        ("philomark_text", "vocab_size.c", "4096\n"),
    ]:
        query = ["--cflags", "--libs", *(["--static"] if static else []), package]
        flags = run("pkg-config", *query, PKG_CONFIG_PATH=libraries / "pkgconfig")
        if static:
            flags = re.sub(r"-l(philomark\w*)", r"-l:lib\1.a", flags)
        shutil.copy(HERE / "consumer" / source, tmp_path)
        run(*compiler.split(), *WARNINGS, source, "-x", "none", *shlex.split(flags), cwd=tmp_path)
        search_path = "" if static else libraries
        assert run(tmp_path / "a.out", TOKENIZER, LD_LIBRARY_PATH=search_path) == expected


@pytest.mark.parametrize("compiler", ["cc -std=c11 -x c", "c++ -std=c++17 -x c++"])
def test_each_header_stands_alone(full_prefix, compiler):
    headers = {path.name: path for path in (full_prefix / "include/philomark").iterdir()}
    assert set(headers) == {path.name for path in (ROOT / "include/philomark").iterdir()}
    headers.pop("llama.h", None)  # It needs llama.cpp's header, and has a test of its own.
    run(
        *compiler.split(), *WARNINGS, "-fsyntax-only", f"-I{full_prefix}/include", *headers.values()
    )


def symbols(library, *options):
    listing = run("nm", "--defined-only", "--extern-only", "--just-symbols", *options, library)
    return {line for line in listing.split() if not line.endswith(":")}


def test_the_headers_match_the_baseline():
    now = run(sys.executable, ROOT / "tools/dev/api.py")
    assert now == (HERE / "api.txt").read_text(), "if the API was meant to grow: tools/run api"


def test_the_shared_libraries_export_just_the_baseline(prefix):
    declared = set(re.findall(r"^PM_API [^(]*?(\w+)\(", (HERE / "api.txt").read_text(), re.M))
    exported = set()
    for name in ("libphilomark.so", "libphilomark_text.so"):
        exported |= symbols(library_folder(prefix) / name, "--dynamic")
    assert {symbol.partition("@@")[0] for symbol in exported if "@@" in symbol} == declared
    assert all("@@" in symbol or symbol.startswith("PHILOMARK_") for symbol in exported)

    # A program that was linked against a release asks for that release's version of each function.
    released = "".join(map(Path.read_text, HERE.glob("../released/0.1.0/include/philomark/*.h")))
    names = re.findall(r"^PM_API [^(]*?(\w+)\(", released, re.M)
    assert names
    assert {f"{name}@@PHILOMARK_0.1" for name in names} <= exported
    assert all(name.startswith("pm_") for name in declared)


def test_the_static_libraries_define_only_our_names(prefix):
    for name in ("libphilomark.a", "libphilomark_text.a"):
        defined = symbols(library_folder(prefix) / name)
        assert defined
        assert [symbol for symbol in defined if not symbol.startswith("pm_")] == []


def test_the_core_library_is_versioned_and_needs_little(prefix):
    dynamic = run("readelf", "--dynamic", library_folder(prefix) / "libphilomark.so")
    assert re.search(r"SONAME.*\[libphilomark\.so\.\d+\]", dynamic)
    needed = set(re.findall(r"NEEDED.*\[lib([a-z0-9+_]+)", dynamic))
    assert {"crypto", "yaml"} <= needed <= {"c", "m", "crypto", "yaml"}


def test_the_command_and_its_manual(full_prefix, tmp_path):
    run(full_prefix / "bin/philomark", "init", cwd=tmp_path)
    assert "gumbel" in run(full_prefix / "bin/philomark", "info", cwd=tmp_path)
    assert ".TH" in (full_prefix / "share/man/man1/philomark.1").read_text()
