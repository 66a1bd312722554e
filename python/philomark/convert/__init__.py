"""Turns PDF, Word, HTML, mail, spreadsheets and Parquet into records. Needs `philomark[documents]`.

The command and `Detector.detect_files` run this package as a process of its own, so that a bad
file can cost no more than a restart. `python -m philomark.convert FILE...` shows what they score.
"""
