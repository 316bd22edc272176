"""The bounds on hints for recall, which the importer keeps to and the server enforces."""

MAX_MEMORIES = 100  # in one call
MAX_HINTS = 2000  # of one memory
MAX_PATH_BYTES = 1000
MAX_WEIGHT = 10_000
