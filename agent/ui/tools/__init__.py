"""The parts of the Tools page."""
