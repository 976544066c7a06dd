"""Many lines, one history: stations forward their verdicts to the plant's PostgreSQL, which plant mode serves."""
