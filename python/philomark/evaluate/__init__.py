"""`python -m philomark.evaluate MODEL`: how well the mark works on a model.

Needs `philomark[evaluate]`. The command is the interface; these modules may change.
"""
