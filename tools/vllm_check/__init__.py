"""Holds philomark to the watermark code of a vLLM release."""
