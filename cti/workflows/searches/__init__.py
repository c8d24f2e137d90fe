"""Searches over a codelet's parameters, and what is made of their trials."""
