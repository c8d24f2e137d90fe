"""A captured call's memory: which objects it uses, of what types, and as which arguments."""
