"""How `philomark exec` starts a program, or refuses to. Small programs stand in for llama.cpp."""

import os
import shutil
import signal
import subprocess

import pytest

pytestmark = pytest.mark.slow

# What the preloaded library looks for, and a message that it knows llama.cpp's samplers by.
LIBRARY = """
#include <stdlib.h>
void *llama_sampler_init(void *methods, void *state) {
    void **sampler = malloc(2 * sizeof *sampler);
    sampler[0] = methods, sampler[1] = state;
    return sampler;
}
void llama_sampler_free(void) {}
void llama_sampler_init_mirostat(void) {}
void llama_sampler_init_mirostat_v2(void) {}
void *llama_sampler_init_dist(unsigned seed) { return 0; }
const char *llama_sampler_clone(void) { return "the sampler does not support cloning"; }
"""
PROGRAM = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
void *llama_sampler_init_dist(unsigned seed);
int main(int argc, char **argv) {
    puts(llama_sampler_init_dist(1) ? "marked" : "unmarked");
    for (int i = 0; i < argc; i++) puts(argv[i]);
    puts(getenv("LD_PRELOAD"));
    fflush(stdout);
    return getenv("RAISE") ? raise(atoi(getenv("RAISE"))) : 7;
}
"""
# The two checks of a draft in libllama-common, which only builds newer than ours both have.
CHECKS = """
#include <cstdio>
#include <vector>
using tokens = std::vector<int>;
struct llama_token_data {};
struct common_sampler;
struct llama_context;
#define ARGUMENTS common_sampler *, llama_context *, const tokens &rows, const tokens &draft
tokens common_sampler_sample_and_accept_n_rejection(
    ARGUMENTS, const std::vector<std::vector<llama_token_data>> &, bool)
#ifdef LIBRARY
{ return {0}; }
tokens common_sampler_sample_and_accept_n(ARGUMENTS, bool first)
{ return {rows[0], draft[0], first}; }
#else
;
int main() {
    for (bool first : {false, true})
        for (int token : common_sampler_sample_and_accept_n_rejection(0, 0, {5}, {6}, {}, first))
            std::printf("%d", token);
}
#endif
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    (folder / "library.c").write_text(LIBRARY)
    (folder / "main.c").write_text(PROGRAM)
    for words in [
        "-shared -fPIC library.c -o libllama.so",
        "main.c -L. -lllama -Wl,-rpath,$ORIGIN -o shared",
        "main.c -L. -lllama -o lost",
        "main.c library.c -s -o built-in",
        "main.c library.c -static -o static",
    ]:
        subprocess.run(["cc", *words.split()], cwd=folder, check=True)
    (folder / "script").write_text('#!/bin/sh\n"$@"\n')
    (folder / "junk").write_text("echo unmarked\n")
    for name in "script", "junk":
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture
def run(command, config_file, programs):
    """Runs `philomark exec` beside the config, with the programs on PATH."""

    def ran(*words, command=command, cwd=config_file.parent, **variables):
        environment = os.environ | {"PATH": f"/absent:{programs}"} | variables
        options = {"cwd": cwd, "env": environment, "capture_output": True, "text": True}
        return subprocess.run([command, "exec", *words], stdin=subprocess.DEVNULL, **options)

    return ran


def assert_marked(done):
    assert (done.returncode, done.stdout.split("\n")[0]) == (7, "marked"), done.stderr


def assert_refused(done, reason):
    assert (done.returncode, done.stdout) == (2, "")
    assert reason in done.stderr


def test_the_program_gets_its_arguments_and_gives_its_status(run, config_file):
    words = ["shared", "-c", "4096", "--", "--help", "", "two words"]
    done = run("--", *words)
    assert_marked(done)
    assert done.stdout.split("\n")[1:-2] == words
    assert done.stderr == f"philomark: marking shared, with {config_file}\n"


def test_it_gets_the_signals_that_the_command_ignores(run):
    assert run("--", "shared", RAISE=str(signal.SIGPIPE.value)).returncode == -signal.SIGPIPE


def test_a_signal_that_its_parent_ignores_stays_ignored(command, config_file, programs):
    """As under systemd, which ignores SIGPIPE for its services."""
    words = ["sh", "-c", 'trap "" PIPE; exec "$@"', "sh", command, "exec", "-c", config_file, "--"]
    environment = os.environ | {"RAISE": str(signal.SIGPIPE.value)}
    assert subprocess.run([*words, programs / "shared"], env=environment).returncode == 0


def test_it_may_be_a_link_or_in_the_current_folder(run, programs, config_file, tmp_path):
    (tmp_path / "link").symlink_to(programs / "shared")
    assert_marked(run("-c", config_file, "--", "./link", cwd=tmp_path))
    assert_marked(run("-c", config_file, "--", "link", cwd=tmp_path, PATH="/absent:"))


def test_an_earlier_preload_stays_but_cannot_take_the_draw(run, programs):
    done = run("--", "shared", LD_PRELOAD=str(programs / "libllama.so"))
    assert_marked(done)
    assert done.stdout.endswith(f"/libphilomark_preload.so:{programs}/libllama.so\n")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("-- static", "static build"),
        ("-- built-in", "static build"),
        ("-- script shared", "--launcher"),
        ("-- /usr/bin/env shared", "--launcher"),
        ("--launcher -- built-in", "has llama.cpp built in"),
        ("--launcher -- script built-in", "has llama.cpp built in"),
        ("--launcher -- /usr/bin/env -u PHILOMARK_CONFIG shared", "PHILOMARK_CONFIG is not set"),
        ("--launcher -- /usr/bin/env PHILOMARK_CONFIG=absent.yaml shared", "absent.yaml"),
        ("-- lost", "libllama.so"),
        ("-- junk", "Exec format error"),
        ("-- absent", "no program absent on PATH"),
        ("-- ./absent", "No such file"),
        ("-- /", "Permission denied"),
        ("-c absent.yaml -- shared", "absent.yaml"),
        ("-c /dev/stdin -- shared", "regular file"),
        ("-- shared --spec-synth-len 3", "never marked"),
        ("shared -c 4096", "put -- before"),
        ("--", "needs a program"),
        ("", "needs a program"),
    ],
)
def test_refusals(run, words, reason):
    assert_refused(run(*words.split()), reason)


def test_a_missing_config_or_key_stops_the_start(run, tmp_path):
    assert_refused(run("--", "shared", cwd=tmp_path), "philomark init")
    for source in "secret_file: absent.secret", "key_env: ABSENT_KEY":
        (tmp_path / "philomark.yaml").write_text(source)
        assert_refused(run("--", "shared", cwd=tmp_path), source.split()[1])


def test_programs_that_would_slip_past_are_refused(run, programs):
    assert_refused(run("--", "shared", LLAMA_ARG_SPEC_SYNTH_RATES="1"), "never marked")
    shutil.copy(programs / "shared", programs / "llama-speculative")
    assert_refused(run("--", "llama-speculative"), "picks its tokens itself")


def test_a_program_that_changes_its_group_is_refused(run, programs):
    groups = {1} if os.getuid() == 0 else set(os.getgroups()) - {os.getgid()}
    if not groups:
        pytest.skip("needs a second group")
    copy = shutil.copy(programs / "shared", programs / "setgid")
    os.chown(copy, -1, min(groups))
    copy.chmod(0o2755)
    assert_refused(run("--", "setgid"), "gains privileges")


def test_drafts_are_checked_by_matching_in_place_of_rejection(run, programs):
    (programs / "checks.cpp").write_text(CHECKS)
    for words in [
        "-DLIBRARY -shared -fPIC checks.cpp -o libchecks.so",
        "checks.cpp -L. -lchecks -Wl,--no-as-needed,-rpath,$ORIGIN -lllama -o checks",
    ]:
        subprocess.run(["c++", *words.split()], cwd=programs, check=True)
    assert subprocess.check_output(programs / "checks") == b"00"
    assert run("--", "checks").stdout == "560561"


def test_a_launcher_gets_a_warning(run):
    done = run("--launcher", "--", "script", "shared")
    assert_marked(done)
    assert "only those that link libllama are marked" in done.stderr


def test_the_library_is_found_beside_the_command_and_must_load(run, command, tmp_path):
    prefix = tmp_path / "two words"
    (prefix / "bin").mkdir(parents=True)
    (tmp_path / "link").symlink_to(shutil.copy(command, prefix / "bin"))
    assert_refused(run("--", "shared", command=tmp_path / "link"), "libphilomark_preload.so")

    shutil.copytree(command.parents[1] / "lib/philomark", prefix / "lib/philomark")
    assert_marked(run("--", "shared", command=tmp_path / "link"))

    (prefix / "lib/philomark/libphilomark_preload.so").write_text("damaged")
    assert_refused(run("--", "shared", command=tmp_path / "link"), "does not take")
    moved = prefix.rename(tmp_path / "a:b")
    assert_refused(run("--", "shared", command=moved / "bin/philomark"), "its path holds")


def test_an_installed_command_finds_its_library(run, command, tmp_path):
    install = ["cmake", "--install", command.parents[1] / "tools/preload", "--prefix", tmp_path]
    subprocess.run(install, check=True)
    (tmp_path / "bin").mkdir()
    assert_marked(run("--", "shared", command=shutil.copy(command, tmp_path / "bin")))


def test_the_library_shows_only_its_hooks(command):
    library = command.parents[1] / "lib/philomark/libphilomark_preload.so"
    names = subprocess.check_output(["nm", "-DC", "--defined-only", "-j", library], text=True)
    assert all(name.startswith(("llama_sampler_init_", "common_")) for name in names.splitlines())
