"""The largest inputs that ilb accepts. docs/own-log.md and docs/ratings.md list them."""

ROWS = 100_000_000
COLUMNS = 10_000
ARMS = 1_000_000
FEATURES = 5_000
# Arms times features: 800 MB of numbers.
ARM_CELLS = 100_000_000
# Candidates times features, over all the rounds of a log whose offers change: 1.6 GB of numbers.
OFFER_CELLS = 200_000_000
# Sessions times arms and features, in an answer for each session.
SESSION_CELLS = 5_000_000
LINE_BYTES = 32 * 2**20
UNPACKED_BYTES = 64 * 2**30
# Workbooks and JSON documents cannot be read piece by piece.
DOCUMENT_BYTES = 2**30
FACTORS = 128
