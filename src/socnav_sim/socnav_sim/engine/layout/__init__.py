"""The static world: generating buildings, indexing obstacles and planning routes."""
