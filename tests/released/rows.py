"""Prints every row of the repository in CTI_HOME, as its models read it: one line of JSON each."""

import hashlib
import json

from cti.workflows.opening import open_repository

MAX_CHARACTERS = 80
"""A longer value is given by its digest."""


def brief(value):
    text = json.dumps(
        bytes(value).hex() if isinstance(value, bytes | memoryview) else value, default=str
    )
    return (
        json.loads(text)
        if len(text) <= MAX_CHARACTERS
        else hashlib.sha256(text.encode()).hexdigest()[:16]
    )


def main():
    open_repository()
    from django.apps import apps

    for model in apps.get_models(include_auto_created=True):
        for row in model.objects.order_by("pk").values():
            fields = {name: brief(value) for name, value in row.items()}
            print(json.dumps([model._meta.db_table, fields], separators=(",", ":")))


if __name__ == "__main__":
    main()
