"""The Lab measures what a model proposes. It has no way to run a tool."""
