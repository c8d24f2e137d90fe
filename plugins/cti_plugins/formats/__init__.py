"""File formats for trials."""
