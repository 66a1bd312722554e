"""The check of includes and names passes a sound tree, and finds each fault that is planted."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "tools/dev/check_includes.py"

SOUND = {
    "include/philomark/config.h": "typedef struct pm_config pm_config;\n",
    "src/base/bytes.h": """
#ifdef FAST
#define PM_ROOM 1
#else
#define PM_ROOM 2
#endif
extern "C" {
typedef struct {
    union { int a; char b; } inner;
} pm_slice;
typedef struct pm_buffer {
    int size;
} pm_buffer;
typedef int (*pm_visit)(void *user, int size);
typedef int pm_compare(int a, int size);
typedef char pm_digest[32];
typedef PM_ARRAY(int) pm_ints;
typedef float floats __attribute__((vector_size(32)));
}
""",
    "src/config/config.h": """
#include <philomark/config.h>
#include <stdio.h>
#include "base/bytes.h"
/*
#include "detect/spans.h"
#define PM_ROOM 3
*/
struct pm_config {
    int size;
};
""",
    "src/detect/spans.h": '#include "config/config.h"\n',
    "src/detect/spans.c": '#include "spans.h"\n#define PM_ROOM 4\n',
    "src/embed/slot.h": "",
    "src/schemes/scheme.h": "",
    "src/schemes/gumbel/tail.h": '#include "schemes/scheme.h"\n',
    "src/text/tokenizer.h": "",
    "tools/philomark/commands.h": "",
}


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    done = subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True)
    assert done.returncode == bool(done.stderr)
    return done.stderr.splitlines()


def test_a_sound_tree_passes(tmp_path):
    assert check(tmp_path, SOUND) == []


@pytest.mark.parametrize(
    ("file", "include", "header"),
    [
        ("src/base/a.c", '"config/config.h"', "src/config/config.h"),
        ("src/base/a.c", "<config/config.h>", "src/config/config.h"),
        ("src/detect/a.c", '"embed/slot.h"', "src/embed/slot.h"),
        ("kernels/a.cu", '"../src/detect/spans.h"', "src/detect/spans.h"),
        ("src/text/models/a.c", '"text/tokenizer.h"', "src/text/tokenizer.h"),
        ("tools/philomark/cli/a.c", '"commands.h"', "tools/philomark/commands.h"),
    ],
)
def test_an_include_that_runs_the_wrong_way(tmp_path, file, include, header):
    found = check(tmp_path, SOUND | {file: f"#include {include}\n"})
    assert found == [f"{file} includes {header}, which is not below {Path(file).parent}"]


def test_a_circle_within_one_layer(tmp_path):
    assert check(tmp_path, SOUND | {"src/schemes/a.c": '#include "schemes/gumbel/tail.h"\n'}) == [
        "a circle of folders: src/schemes/a.c includes src/schemes/gumbel/tail.h; "
        "src/schemes/gumbel/tail.h includes src/schemes/scheme.h"
    ]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("PM_ROOM", "#define PM_ROOM(size) 0"),
        ("pm_slice", "typedef enum { A, B } pm_slice;"),
        ("pm_slice", "struct pm_slice {\n};"),
        ("pm_buffer", "typedef struct pm_buffer pm_buffer;"),
        ("pm_visit", "typedef int pm_visit;"),
        ("pm_compare", "typedef void *pm_compare;"),
        ("pm_digest", "#define pm_digest int"),
        ("pm_ints", "typedef PM_ARRAY(long) pm_ints;"),
        ("floats", "typedef float floats[4];"),
    ],
)
def test_a_name_with_two_meanings(tmp_path, name, code):
    found = check(tmp_path, SOUND | {"kernels/a.cuh": code})
    assert found == [f"{name} is defined in kernels/a.cuh and src/base/bytes.h"]


def test_a_folder_in_no_layer(tmp_path):
    (found,) = check(tmp_path, SOUND | {"src/new/a.c": ""})
    assert found.startswith("src/new/a.c is in no layer")


def test_an_empty_tree_does_not_pass(tmp_path):
    assert check(tmp_path, {}) == [f"{tmp_path} holds no source"]
