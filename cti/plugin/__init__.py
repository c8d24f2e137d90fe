"""Plugins: `api` has all that one needs to import, and `discovery` finds them."""
