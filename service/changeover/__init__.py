"""Recipe versions: how one is made, tried beside the line, and put on it."""
