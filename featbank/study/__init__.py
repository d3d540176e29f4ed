"""The study folder: videos, labels, trials.csv and study.toml."""
