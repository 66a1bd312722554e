"""The package as a user gets it: built, installed outside the checkout, and put to work."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile

import pytest

pytestmark = pytest.mark.slow

# No kernels and no optimisation: these builds test the packaging.
BUILD_QUICKLY = {"PHILOMARK_CUDA": "OFF", "SKBUILD_CMAKE_BUILD_TYPE": "None"}

MAIN_JOB = """
import importlib.metadata, json, sys
import numpy as np
import philomark

assert philomark.__file__.startswith(sys.prefix)
assert philomark.__version__ == importlib.metadata.version("philomark")
sampler = philomark.Sampler(philomark.Config.load("philomark.yaml"), 94)
sampler.start(0)
ids = [sampler.step(np.zeros((1, 94), np.float32))[0] for _ in range(50)]
print(json.dumps({"text": philomark.Tokenizer(sys.argv[1]).decode(ids)}))
"""


def run(*line, cwd=None, stdin=None, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    environment |= BUILD_QUICKLY | variables
    done = subprocess.run(
        line, cwd=cwd, env=environment, input=stdin, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{line} failed:\n{done.stdout}\n{done.stderr}")
    return done.stdout


def build(source, *arguments, **variables):
    run(sys.executable, "-m", "build", "--no-isolation", *arguments, source, **variables)


@pytest.fixture(scope="module")
def repository(root, tmp_path_factory):
    """The working tree, committed to a repository of its own."""
    if not (root / ".git").exists():
        pytest.skip("the source is not a git checkout")
    clone = tmp_path_factory.mktemp("repository")
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=root)
    for name in listing.split("\0"):
        if (root / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, clone / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run("git", *step, cwd=clone)
    return clone


@pytest.fixture(scope="module")
def dist(repository, tmp_path_factory):
    """The sdist, and the wheel that pip builds from it, as it does to install an sdist."""
    folder = tmp_path_factory.mktemp("dist")
    build(repository, "--sdist", "--outdir", folder)
    (sdist,) = folder.glob("*.tar.gz")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", "-w", folder, sdist)
    return folder


def test_the_wheel_holds_the_package_and_nothing_else(dist):
    (wheel,) = dist.glob("*-abi3-*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"philomark/py.typed", "philomark/_native.pyi", "philomark/ray.py"} <= set(names)
    assert "philomark/convert/__main__.py" in names
    assert all(name.startswith("philomark") for name in names)
    assert not [name for name in names if name.endswith((".h", ".a", ".c", ".pyc"))]


def test_the_wheel_holds_the_command_itself_and_libraries_that_export_little(dist, tmp_path):
    """A script in the command's place would start slowly, and change how signals are handled."""
    (wheel,) = dist.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    (data,) = tmp_path.glob("*.data")
    assert (data / "scripts/philomark").read_bytes().startswith(b"\x7fELF")

    def exported(library):
        return run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()

    assert exported(tmp_path / "philomark/_native.abi3.so") == ["PyInit__native"]
    hooks = exported(data / "data/lib/philomark/libphilomark_preload.so")
    assert hooks and all("_sampler_" in name for name in hooks)


@pytest.mark.parametrize("source", ["wheel from the sdist", "git"])
def test_an_installed_copy_does_the_main_job(source, repository, dist, letters, tmp_path):
    requirement = f"git+{repository.as_uri()}" if source == "git" else next(dist.glob("*.whl"))
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "bin/python"]
    run(*pip, "install", "--no-cache-dir", "--no-compile", requirement)

    command = home / "bin/philomark"
    run(command, "init", cwd=tmp_path)
    record = run(home / "bin/python", "-c", MAIN_JOB, letters, cwd=tmp_path)
    result = json.loads(run(command, "detect", "--tokenizer", letters, cwd=tmp_path, stdin=record))
    assert result["verdict"] == "watermarked" and result["num_tokens"] == 50
    (tmp_path / "answer.pdf").write_bytes(b"%PDF-1.7")
    with pytest.raises(RuntimeError, match=r"needs pypdfium2: pip install 'philomark\[documents"):
        run(command, "detect", "--tokenizer", letters, "answer.pdf", cwd=tmp_path)
    preloaded = run(command, "exec", "--launcher", "--", "printenv", "LD_PRELOAD", cwd=tmp_path)
    assert preloaded.startswith(f"{home}/lib/philomark/")


def test_every_missing_package_is_named_at_once(repository, tmp_path):
    hidden = [f"-Ccmake.define.CMAKE_DISABLE_FIND_PACKAGE_{n}=ON" for n in ("OpenSSL", "Python")]
    with pytest.raises(RuntimeError) as caught:
        build(repository, "--wheel", "-o", tmp_path, *hidden, PKG_CONFIG_LIBDIR=str(tmp_path))
    output = str(caught.value)
    assert output.count("CMake Error") == 1
    missing = re.search(r"did not find.*?apt install ([^\n]*)", output, re.S)[1].split()
    assert {"libssl-dev", "libyaml-dev", "libevent-dev", "python3-dev"} <= set(missing)
    assert len(missing) == len(set(missing))

    # The list for a machine on which CMake cannot even start must not fall behind.
    settings = tomllib.loads((repository / "pyproject.toml").read_text())["tool"]["scikit-build"]
    assert set(missing) <= set(settings["messages"]["after-failure"].split())


def test_only_what_is_missing_is_named(repository, tmp_path):
    line = ["cmake", "-S", repository, "-B", tmp_path, "-DPHILOMARK_CUDA=OFF"]
    with pytest.raises(RuntimeError, match=r"apt install libssl-dev\n"):
        run(*line, "-DCMAKE_DISABLE_FIND_PACKAGE_OpenSSL=ON")
