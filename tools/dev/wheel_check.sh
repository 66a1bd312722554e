#!/usr/bin/env bash
# Puts the wheel to work in a new Debian that has only Python, and then on the oldest glibc that it
# claims. It needs root, and what wheel.sh left. `tools/run wheel --check` runs both.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

toolchain=$PWD/build-wheel/toolchain
debian=$PWD/build-wheel/debian

rm -rf "$debian"
debootstrap --variant=minbase --include=python3,python3-venv bookworm "$debian" >/dev/null
"$toolchain/bin/python" -m pip download --quiet --dest "$debian/job" build-wheel/tagged/*.whl
cp examples/ngram/tokenizer.json "$debian/job"

cat >"$debian/job/mark.py" <<'END'
import numpy as np
import philomark

tokenizer = philomark.Tokenizer("tokenizer.json")
words = np.array([tokenizer.decode([i]) for i in range(tokenizer.vocab_size)])
is_word = np.char.startswith(words, " ") & np.char.isalpha(np.char.lstrip(words))
logits = np.where(is_word, 0, -np.inf).astype(np.float32)[None]
sampler = philomark.Sampler(philomark.Config.load("philomark.yaml"), tokenizer.vocab_size)
sampler.start(0)
print(tokenizer.decode([sampler.step(logits)[0] for _ in range(100)]))
END

# main_job FOLDER PYTHON COMMAND, where the last two are each split into words.
main_job() {
    cd "$1"
    rm -f philomark.yaml philomark.secret
    $3 init >/dev/null
    $2 mark.py >answer.txt
    $3 detect --tokenizer tokenizer.json answer.txt | grep '"is_watermarked": *true'
}

echo "== In Debian 12, with only Python" >&2
env -i PATH=/usr/sbin:/usr/bin chroot "$debian" bash -euo pipefail -c "
    python3 -m venv /venv
    /venv/bin/pip install --quiet --no-index --find-links /job philomark
    $(declare -f main_job)
    main_job /job /venv/bin/python /venv/bin/philomark"

echo "== On the glibc of the toolchain's sysroot" >&2
glibc=$toolchain/x86_64-conda-linux-gnu/sysroot/lib64
loader="$glibc/ld-linux-x86-64.so.2 --inhibit-cache --library-path $glibc:$toolchain/lib"
export PYTHONPATH=$debian/venv/lib/python3.11/site-packages
main_job "$debian/job" "$loader $toolchain/bin/python" "$loader $debian/venv/bin/philomark"
