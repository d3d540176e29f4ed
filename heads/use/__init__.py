"""Using a trained model: on new videos, live, and in a file of its own."""
