"""The formats that a report is written in. In each of them, names stay text."""
