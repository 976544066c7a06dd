"""Wraps a detector that was exported elsewhere into a graph with our own input and outputs, and bundles it."""
