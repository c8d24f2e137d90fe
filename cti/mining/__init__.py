"""Features, neighbours, clusters and the evidence behind hints."""
