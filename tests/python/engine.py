"""A small engine on philomark.stateless, beside a Sampler that it must agree with."""

import numpy as np

from philomark import Config, Sampler, stateless

SETTINGS = {
    "temperature": np.float32([1, 0.7, 1.2]),
    "top_k": np.int32([-1, 5, 0]),
    "top_p": np.float32([1, 1, 0.9]),
    "repetition_penalty": np.float32([1, 1.1, 1]),
}


def serve(place, keyed, backend="auto", around_calls=lambda calls: calls()):
    """The tokens that both drew. `place` turns a NumPy array into one of the engine's.

    They mark with the second profile of a ring, which has the settings in `keyed`.
    """
    ring = Config(profiles=[{"name": "a", "key": 1}, {"name": "b", "context_width": 2, **keyed}])
    requests, prompt, steps = 3, 2, 40
    logits = np.random.default_rng(0).normal(size=(steps, requests, 7)).astype(np.float32)
    sampler = Sampler(ring, 7, profile="b", default_opening_nats=5)
    for slot in range(requests):
        own = {name: values[slot].item() for name, values in SETTINGS.items()}
        sampler.start(slot, [0] * prompt, seed=slot, **own)
    expected = np.stack([sampler.step(step) for step in logits], axis=1)
    assert all(sampler.counts(slot).repeated for slot in range(requests))

    tokens = place(np.zeros((requests, prompt + steps), np.int64))
    lengths = [place(np.full(requests, prompt, np.int32)) for _ in range(2)]
    history = stateless.History(tokens, *lengths)
    openings = place(np.zeros((requests, stateless.MAX_OPENING), np.int16))
    given = {name: place(values) for name, values in SETTINGS.items()}
    given |= {"seeds": place(np.arange(requests)), "openings": openings}
    where, placed = {"profile": "b", "backend": backend}, place(logits)

    def calls():
        for step in range(steps):
            skip = stateless.mask(ring, history, **where)
            drawn = stateless.draw(ring, placed[step], history, skip=skip, **given, **where)
            assert type(skip) is type(drawn) is type(tokens)
            tokens[:, prompt + step] = drawn
            history.total_lengths[:] += 1

    around_calls(calls)
    return tokens[:, prompt:].tolist(), expected.tolist()
