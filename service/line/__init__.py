"""The way of a part: its trigger, its pictures, its deadline and its one verdict."""
