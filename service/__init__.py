"""The station: from a trigger or an upload to a recorded, published verdict."""
