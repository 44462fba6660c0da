"""Connected regions: K-Means superpixels, merged from the bottom up."""
