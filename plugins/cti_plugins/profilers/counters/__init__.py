"""Profilers that start an outside tool, and read its reports."""
