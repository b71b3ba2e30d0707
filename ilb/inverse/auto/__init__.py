"""`auto`, with the parts that `cuts`, `switches`, `choices` and `logit` share. Start at `decide.py`."""
