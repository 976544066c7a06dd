"""People check verdicts: the queue, their reviews, what those say about the station, and the dataset they make."""
