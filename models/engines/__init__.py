"""What runs a graph. `choice` says which is used where."""
