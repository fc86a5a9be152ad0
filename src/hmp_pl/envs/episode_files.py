"""What the writer and the reader of saved episodes agree on."""

FORMAT = "hmp-pl-episodes"
FORMAT_VERSION = 1
MAX_BYTES = 2 * 2**30  # of the arrays, which are all in memory at once
