"""Marking and weighting with Hugging Face transformers. Needs `philomark[transformers]`."""

from ._generate import generate
from ._mark import mark, unmark
from ._strength import WeakMarkWarning
from ._weights import entropy_weights, surprise_weights

__all__ = ["WeakMarkWarning", "entropy_weights", "generate", "mark", "surprise_weights", "unmark"]
