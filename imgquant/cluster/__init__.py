"""K-Means and distances, on points of any dimension. Nothing here knows about images."""
