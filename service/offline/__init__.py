"""Work on files, with the line's own detector and rules."""
