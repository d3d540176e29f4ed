"""Timings of featbank beside its baselines. docs/performance.md has the method."""
