"""The handshake with a PLC, written once, and the protocols that carry it."""
