"""The station's config file."""
