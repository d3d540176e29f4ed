"""Reading videos. Only `facts` and `index` are light to import: the rest loads PyAV."""
