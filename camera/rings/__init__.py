"""Synthetic photographs of steel bearing rings on a conveyor belt: the parts of the demo's simulated line."""
