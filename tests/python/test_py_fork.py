"""A process that forks while another of its threads is inside the library."""

import os
import signal
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from philomark import Sampler, StateError, Tokenizer

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")

WORKED, REFUSED, FAILED = 0, 1, 2


def in_a_child(check):
    """What became of `check` in a forked child. One that hangs ends by its alarm."""
    child = os.fork()
    if child == 0:
        outcome = FAILED
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(30)
            outcome = WORKED if check() else FAILED
        except StateError as error:
            outcome = REFUSED if "forked" in str(error) else FAILED
        finally:
            os._exit(outcome)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@contextmanager
def repeating(call):
    """With preemption off, the body runs only while the thread's `call` has let go of the GIL."""
    done, interval = threading.Event(), sys.getswitchinterval()

    def repeat():
        while not done.is_set():
            call()

    thread = threading.Thread(target=repeat)
    sys.setswitchinterval(1000)
    thread.start()
    try:
        yield
    finally:
        done.set()
        sys.setswitchinterval(interval)
        thread.join()


def test_a_tokenizer_works_in_the_child(letters):
    tokenizer, text = Tokenizer(letters), "words and more " * 20_000
    with repeating(lambda: tokenizer.encode(text)):
        for _ in range(5):
            assert in_a_child(lambda: tokenizer.encode("!#") == [0, 2]) == WORKED


@pytest.mark.parametrize("threads", [1, 2])
def test_an_idle_sampler_works_in_the_child(config, golden, threads):
    sampler, logits = Sampler(config, 16, threads=threads), np.zeros((1, 16), np.float32)
    sampler.start(0)
    assert in_a_child(lambda: [sampler.step(logits)[0] for _ in golden] == golden) == WORKED


def test_a_busy_sampler_is_refused_in_the_child_and_a_new_one_works(config):
    sampler, logits = Sampler(config, 1 << 18), np.zeros((8, 1 << 18), np.float32)
    for slot in range(8):
        sampler.start(slot)

    with repeating(lambda: sampler.step(logits)):
        outcome = WORKED
        for _ in range(200):  # A fork may come just before the thread has the lock, or just after.
            if outcome == WORKED:
                outcome = in_a_child(lambda: sampler.counts(0))
        assert outcome == REFUSED
        assert in_a_child(lambda: Sampler(config, 16).start(0) is None) == WORKED
    sampler.step(logits)
