"""The networks and their losses, apart from how they are trained."""
