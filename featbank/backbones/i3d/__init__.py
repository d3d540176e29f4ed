"""Inception-I3D: its one definition, its upstream checkpoints, and its lowered form."""
