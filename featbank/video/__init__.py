"""Reading videos. `facts`, `footage`, `index` and `parts` are light; the rest loads PyAV."""
