"""The records of 64-bit words through which Python and generated code talk. Each name is a word's position."""

# A call: a routine's address, the record's length, where its box starts in the kernel, and its operands' addresses.
ROUTINE, LENGTH, TOP, LEFT, OPERANDS = range(5)

# A source: its values, the numbers of the rows to take, and how many rows it has. A sparse one has more.
VALUES, PICKS, ROWS, STARTS, COLUMNS, ENTRIES, SOURCE_WORDS = range(7)
PICKS_AHEAD = 32
"""A fetch reads so many picks ahead of the one that it needs, to prefetch their rows."""

# A job: for each phase and part, the address of its calls; and for each part, the address of its counters.
PARTS, PHASES, CALLS, COUNTERS, FAULT, JOB_WORDS = range(6)
CLAIMED, DONE = range(2)
COUNTER_WORDS = 32
"""Each part's counters have cache lines to themselves."""
