"""Measurements that are run by hand. docs/performance.md holds their current figures."""
