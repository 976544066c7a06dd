"""`flawline bench`: times a station from outside, as a client sees it."""
