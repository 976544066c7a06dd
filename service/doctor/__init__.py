"""Checks a machine for a station. It looks at this machine alone, and sends nothing."""
