"""A small model that runs on this machine, with no key."""
