"""`python -m philomark.evaluate`: turns the report's errors into messages."""

import sys

from .._errors import Error
from .arguments import parse_arguments


def main() -> None:
    arguments = parse_arguments()
    try:
        from .report import write_report  # It takes seconds, which --help should not.
    except ModuleNotFoundError as error:
        sys.exit(f"philomark.evaluate needs {error.name}: pip install 'philomark[evaluate]'")
    try:
        write_report(arguments)
    except (Error, OSError, ValueError) as error:
        sys.exit(f"philomark.evaluate: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    print(f"The report and its plots are in {arguments.out}", file=sys.stderr)


if __name__ == "__main__":
    main()
