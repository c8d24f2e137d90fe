"""The process in which `Tuned.save` records its trials, as if `cti tune` had made them."""

import sys
from pathlib import Path

from pydantic import TypeAdapter

from cti.errors import CtiError
from cti.tuner.outcome import Measured
from cti.tuning import parameters
from cti.tuning.recipe import Recipe
from cti.workflows.opening import database, open_repository


def record(name: str, measured: Measured) -> None:
    owner = open_repository()
    from django.db import transaction

    from cti.repository import codelets, trials
    from cti.workflows.subject import opened

    with database("store the trials"), opened(codelets.find(owner, name)) as subject:
        codelet, cooked = subject.codelet, []
        for one in measured.records:
            is_baseline = repr(dict(one.parameters)) == repr(codelet.parameters)
            recipe = Recipe() if is_baseline else parameters.recipe(one.parameters)
            cooked.append((subject.cookbook.cook(codelet, recipe), one.measurement, one.comparison))
        with transaction.atomic():
            for each in cooked:
                trials.record(subject.revision, measured.device, *each, cold=False)


if __name__ == "__main__":
    try:
        record(sys.argv[1], TypeAdapter(Measured).validate_json(Path(sys.argv[2]).read_bytes()))
    except CtiError as error:
        sys.exit(str(error))
