#!/usr/bin/env bash
# Prints the training text: sayings from Debian's `fortunes` package (BSD licence), as one line of
# ASCII without separators or attributions.
set -euo pipefail
export LC_ALL=C

cd /usr/share/games/fortunes
cat literature science wisdom tao education fortunes platitudes |
    grep -v -E '^%$|^[[:space:]]+--|[^[:print:][:space:]]' |
    tr -s '[:space:]' ' '
