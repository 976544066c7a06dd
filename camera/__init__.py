"""Frames from the world: sources, the shared-memory ring, and the process that joins them."""
