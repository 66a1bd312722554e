"""Checks that includes run one way, and that no two headers define one type or macro.

Usage: check_includes.py [ROOT]. It prints each fault, and exits with 1 if there is any.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# Each layer, and those just below it. A file may include from its own layer and from any that can
# be reached from there. A folder that is not named belongs to the nearest one around it that is.
LAYERS = {
    "include": [],
    "src/base": ["include"],
    "src/prf": ["src/base"],
    "src/schemes": ["src/prf"],
    "src/sampling": ["src/schemes"],
    "src/config": ["src/sampling"],
    "src/detect": ["src/config"],
    "src/embed": ["src/config"],
    "kernels": ["src/embed"],
    "src/llama": ["src/sampling"],
    "src/text/unicode": ["src/base"],
    "src/text/steps": ["src/text/unicode"],
    "src/text/models": ["src/text/steps"],
    "src/text/repair": ["src/text/steps"],
    "src/text": ["src/text/models", "src/text/repair"],
    "src/text/formats": ["src/text"],
    "tools/philomark/input": ["src/config"],
    "tools/philomark/cli": ["tools/philomark/input"],
    "tools/philomark/output": ["tools/philomark/cli"],
    "tools/philomark/serve": ["tools/philomark/output"],
    "tools/philomark": ["tools/philomark/serve"],
    "tools/preload": ["src/llama"],
    "tools/bench": ["src/base"],
    "tools/gpu_check": ["kernels"],
    "python/native": ["src/embed", "tools/philomark/input", "src/llama"],
    "examples": ["include"],
}
SOURCES = ["include", "src", "kernels", "tools", "python", "examples"]
SEARCH_PATH = ["include", "src", ".", "tools/philomark"]
HEADERS = {".h", ".cuh", ".hpp"}
SUFFIXES = HEADERS | {".c", ".cu", ".cpp", ".inc"}


def code_of(file: Path) -> str:
    """The file without its comments."""
    literal_or_comment = r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|/\*.*?\*/|//[^\n]*"""
    return re.sub(literal_or_comment, r"\1", file.read_text(), flags=re.DOTALL)


def layer_of(file: Path) -> str | None:
    return next((str(folder) for folder in file.parents if str(folder) in LAYERS), None)


def may_include(layer: str, other: str | None) -> bool:
    return layer == other or any(may_include(below, other) for below in LAYERS[layer])


def includes_of(root: Path, file: Path, code: str) -> Iterator[Path]:
    """Those of the project's own files that `file` includes."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', code, re.MULTILINE):
        places = (root / folder / name for folder in [str(file.parent), *SEARCH_PATH])
        if found := next(filter(Path.is_file, places), None):
            yield found.resolve().relative_to(root)


def include_faults(root: Path, sources: dict[Path, str]) -> Iterator[str]:
    # For each folder, the others that it includes from, with an example of each.
    uses: dict[Path, dict[Path, str]] = defaultdict(dict)
    for file, code in sources.items():
        if not (layer := layer_of(file)):
            yield f"{file} is in no layer: add its folder to LAYERS in {Path(__file__).name}"
            continue
        for header in includes_of(root, file, code):
            if not may_include(layer, layer_of(header)):
                yield f"{file} includes {header}, which is not below {layer}"
            elif header.parent != file.parent:
                uses[file.parent][header.parent] = f"{file} includes {header}"
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1]
        steps = (uses[circle[i + 1]][circle[i]] for i in range(len(circle) - 1))
        yield f"a circle of folders: {'; '.join(sorted(steps))}"


def typedefs(code: str) -> Iterator[tuple[str, bool]]:
    """Each typedef's name, and whether it only names a struct that is defined apart."""
    for start in re.finditer(r"^typedef\b", code, re.MULTILINE):
        text = code[start.end() :]
        while re.match(r"[^;]*\{", text):
            text, removed = re.subn(r"\{[^{}]*\}", " body ", text, count=1)
            if not removed:
                break
        # A type that a macro makes, and an attribute, also have brackets.
        text = re.sub(r"(?s)^ [A-Z_]+\(.*?\)|__attribute__.*", "", text.partition(";")[0])
        name = re.search(r"\(\s*\*\s*(\w+)\s*\)", text) or re.search(r"(\w+)\s*(?:[(\[]|$)", text)
        if name:
            yield name[1], bool(re.fullmatch(r"\s*struct (\w+) \1", text))


def name_faults(sources: dict[Path, str]) -> Iterator[str]:
    # A handle has its typedef in one header and its struct in another, so these are counted apart.
    named: dict[str, set[Path]] = defaultdict(set)
    defined: dict[str, set[Path]] = defaultdict(set)
    for file, code in sources.items():
        if file.suffix not in HEADERS:
            continue
        macros = re.findall(r"^\s*#\s*define\s+(\w+)", code, re.MULTILINE)
        tags = re.findall(
            r"^(?:typedef )?(?:struct|union|enum|class) (\w+)\s*\{", code, re.MULTILINE
        )
        for name in [*macros, *tags]:
            defined[name].add(file)
        for name, is_handle in typedefs(code):
            named[name].add(file)
            if not is_handle:
                defined[name].add(file)
    for name in sorted({*named, *defined}):
        if len(files := max(named[name], defined[name], key=len)) > 1:
            yield f"{name} is defined in {' and '.join(sorted(map(str, files)))}"


def faults(root: Path) -> list[str]:
    files = sorted(file for folder in SOURCES for file in (root / folder).rglob("*"))
    sources = {file.relative_to(root): code_of(file) for file in files if file.suffix in SUFFIXES}
    if not sources:
        return [f"{root} holds no source"]
    return [*include_faults(root, sources), *name_faults(sources)]


if __name__ == "__main__":
    found = faults(Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[2]).resolve())
    sys.exit("\n".join(found) or 0)
