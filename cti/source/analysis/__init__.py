"""What the model tells without running: addresses, strides and how often code runs."""
