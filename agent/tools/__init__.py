"""Tools: where they come from, how their arguments are settled, and how they run."""
