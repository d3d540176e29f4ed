"""A page for the surgeon: what happened in a video, beside the study that trained the model."""
