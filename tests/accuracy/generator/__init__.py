"""Writes C and C++ programs from a seed, with the true names of all that their hot loops touch."""
