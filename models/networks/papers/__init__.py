"""The detectors of five papers. docs/papers.md says what is theirs, and what had to be chosen."""
