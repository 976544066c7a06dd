"""Ties frames to triggers, so that a part gets its own frame or none."""
