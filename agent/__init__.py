"""Sayso: the model proposes, a person decides, the system executes."""
