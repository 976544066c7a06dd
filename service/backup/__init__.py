"""A data folder's copy, taken while its station runs, and the way back from it."""
