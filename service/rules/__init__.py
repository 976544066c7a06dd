"""Which defects make a reject, in the plant's terms."""
