"""The forms: their fields, their checks, and messages in their own terms."""
