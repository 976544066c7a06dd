"""`flawline plc-sim`: plays a PLC, for commissioning and for tests."""
