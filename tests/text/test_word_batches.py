"""The edges of the word cache and of merging, which take words a batch at a time."""

import random

import pytest
from test_tokenizer_ids import Native, Pair, split
from test_tokenizer_parts import file_of, plain, sequence, unigram

BATCH = 512
LETTERS = "aab\0\xe9"
CUTS = plain("WhitespaceSplit")


def random_merges(rng):
    tokens, merges = list(dict.fromkeys(LETTERS)), []
    while len(merges) < 200:
        merge = rng.choices(tokens[: 4 + len(merges) // 3], k=2)
        if "".join(merge) not in tokens:
            merges.append(merge)
            tokens.append("".join(merge))
    vocab = {token: index for index, token in enumerate(tokens)}
    return {"type": "BPE", "vocab": vocab, "merges": merges}


@pytest.fixture(params=[CUTS, sequence(CUTS, split("bb"))], ids=["words", "steps-in-words"])
def pair(request):
    """It has no token for "?", so a word of those gives no ids."""
    return Pair(file_of(random_merges(random.Random(0)), None, request.param))


def test_words_of_every_size(pair):
    rng = random.Random(1)
    for alphabet in ["ab", "a\0", "\0", "?", LETTERS + "?"]:
        words = ["".join(rng.choices(alphabet, k=size)) for size in range(1, 270)]
        words += [word[:-1] + "b" for word in words] + [word + "\0" for word in words]
        for _ in range(2):  # The second time they are in the cache.
            rng.shuffle(words)
            pair.check(" ".join(words))
        for word in words[:100]:  # Each now ends the text.
            pair.check(word)


@pytest.mark.parametrize("size", [1, 15, 16, 127, 128])
def test_full_batches(pair, size):
    rng = random.Random(size)
    for count in [BATCH - 1, BATCH, BATCH + 1, 2 * BATCH]:
        pair.check(" ".join("".join(rng.choices("ab\0", k=size)) for _ in range(count)) + " ")


def test_more_words_than_the_cache_holds():
    """Ids that come with offsets bypass the cache. Each round takes half of its overflow area."""
    rng = random.Random(2)
    ours = Native(file_of(random_merges(rng), None, CUTS))
    letters = bytes(b"ab\0a"[byte % 4] for byte in range(256))
    words = []
    for _ in range(5):
        words = words[::8] + [
            rng.randbytes(size).translate(letters).decode() for size in [12, 12, 40, 250] * 2500
        ]
        rng.shuffle(words)
        text = " ".join(words)
        assert ours.encode(text) == ours.encode(text, with_offsets=True)[0]


def test_an_error_within_a_batch_leaves_nothing_behind():
    model = unigram([["a", -1], ["b", -1], ["ab", -1]], unknown=None)
    ours = Native(file_of(model, None, sequence(CUTS, split("bb"))))
    for _ in range(2):
        with pytest.raises(ValueError, match="no token for"):
            ours.encode("ab " * 700 + "ba b? aa")
        assert ours.encode("aa ba ab b") == [0, 0, 1, 0, 2, 1]
