"""Print the public C API: every declaration and macro, without comments or layout.

tests/packaging/api.txt holds the committed copy, which `tools/run api` refreshes. A line that
leaves that file, or enters a struct anywhere but at its end, breaks users' programs.
"""

import re
from collections.abc import Iterator
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[2] / "include" / "philomark"

COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
CXX_GUARD = re.compile(r"#ifdef __cplusplus\n(?:extern \"C\" \{|\})\n#endif")
FUNCTION_BODY = re.compile(r"(?<=\))\n\{\n.*?\n\}", re.DOTALL)
DIRECTIVE = re.compile(r"^#.*", re.MULTILINE)


def statements(code: str) -> Iterator[str]:
    """Split C declarations into lines: one for each function, member and enumerator."""
    line, braces, parentheses = "", 0, 0
    for character in " ".join(code.split()):
        if character == "}":
            if line.strip():
                yield "    " * braces + line.strip() + ","
            line, braces = "", braces - 1
        line += character
        parentheses += (character == "(") - (character == ")")
        if character in "{;" or (character == "," and parentheses == 0):
            yield "    " * braces + line.strip().replace("( ", "(")
            line, braces = "", braces + (character == "{")


def describe(header: Path) -> Iterator[str]:
    code = COMMENT.sub("", header.read_text()).replace("\\\n", "")
    code = FUNCTION_BODY.sub(";", CXX_GUARD.sub("", code))
    yield f"== {header.name}"
    for directive in DIRECTIVE.findall(code):
        if re.match(r"#define PM_(?!VERSION )", directive):
            yield " ".join(directive.split())
    yield from statements(DIRECTIVE.sub("", code))


def main() -> None:
    for header in sorted(HEADERS.glob("*.h")):
        print(*describe(header), sep="\n")


if __name__ == "__main__":
    main()
