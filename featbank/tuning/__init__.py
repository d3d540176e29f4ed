"""Training backbones: objectives, recipes, and the one loop."""
