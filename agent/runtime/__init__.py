"""The runner: workers, leases and recovery."""
