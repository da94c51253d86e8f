"""All the Numba: functions of arrays and scalars that release the GIL."""
