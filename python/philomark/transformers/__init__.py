"""Marking and weighting with Hugging Face transformers. Needs `philomark[transformers]`."""

from ._generate import generate
from ._weights import entropy_weights

__all__ = ["entropy_weights", "generate"]
