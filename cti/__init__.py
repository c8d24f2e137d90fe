"""CTI, the Codelet Tuning Infrastructure."""
