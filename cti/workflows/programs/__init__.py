"""What is done to a whole program: extracting, optimizing and tuning it."""
