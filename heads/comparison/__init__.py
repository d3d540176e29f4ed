"""Comparison documents: reading one, planning its work, and doing what is not cached."""
