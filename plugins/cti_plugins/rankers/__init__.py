"""Hint rankers: each orders recipes by what they did for other codelets."""
