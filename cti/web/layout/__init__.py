"""What a template needs worked out: cards, listings, tables, and numbers as people read them."""
