"""Marking and weighting with Hugging Face transformers. Needs `philomark[transformers]`."""

from ._generate import generate
from ._strength import WeakMarkWarning
from ._weights import entropy_weights, surprise_weights

__all__ = ["WeakMarkWarning", "entropy_weights", "generate", "surprise_weights"]
