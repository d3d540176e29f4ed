"""Recognising gestures as they happen."""
