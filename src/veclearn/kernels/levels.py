"""How a sketch of vectors is packed. Saved models depend on it. Importing this loads no Numba."""

LEVEL_BITS, LEVELS_IN_ONE = 5, 3  # of a 16-bit number
LEVELS_AT_ONCE = 32  # such numbers, which fill a cache line
