"""From good parts alone to a bundle."""
