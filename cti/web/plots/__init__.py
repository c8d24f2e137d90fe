"""Plots as SVG, drawn on the server: for the pages, the report, and files of their own."""
