"""Measures philomark beside transformers' watermarks, on a real model and real human text."""
