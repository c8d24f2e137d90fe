"""A matrix with its kernel, as a codelet in the repository."""

from collections.abc import Sequence

from cti import cache
from cti.codelet import manifest
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.errors import InputError
from cti.sparse import products
from cti.sparse.choices import Choices
from cti.sparse.layout import VENDOR
from cti.sparse.machine import on_host
from cti.sparse.problem import MatrixProblem
from cti.sparse.tuning import Tuning
from cti.tuner import outcome
from cti.tuner.definition import with_data
from cti.tuner.problem import Settings

ALL_FORMATS = "{} formats"


def checked_name(written: str) -> str:
    try:
        manifest.checked_name(ALL_FORMATS.format(name := manifest.checked_name(written)))
    except ValueError as error:
        raise InputError(str(error)) from None
    return name


def save(tuning: Tuning, name: str) -> str:
    """The codelet's data are in one layout, so the trials of all formats go under a second name."""
    name, old = checked_name(name), tuning.problem
    if not old.survey.nonzeros:
        raise InputError("The matrix has no entries, and so no kernel to store.")
    problem = MatrixProblem(old.matrix, old.survey, old.machine)
    choices, best = problem.choices, tuning.best
    if best["FORMAT"] == VENDOR:  # That has no source, so the best of the others stands in.
        worked = (r for r in tuning.results if r.seconds and r.parameters["FORMAT"] != VENDOR)
        fastest = min(worked, key=lambda result: result.seconds or 0, default=None)
        best = fastest.parameters if fastest else choices.leads[0]
    codelet, storage = _codelet(best, choices).with_keys(name=name), problem.storage(best)
    with cache.scratch() as work:
        data = {name: on_host(array) for name, array in storage.arrays.items()}
        name = outcome.store(with_data(codelet, data, folder=work), name)
    own = [
        result
        for result in tuning.results
        if result.parameters["FORMAT"] != VENDOR
        and choices.layout(result.parameters) == storage.layout
    ]
    for trials, place in ((own, name), (tuning.results, ALL_FORMATS.format(name))):
        if trials:
            outcome.store_trials(trials, place, problem.place.name)
    return name


def _codelet(best: Settings, choices: Choices) -> Codelet:
    """Its space is what the layout leaves open."""
    layout, survey = choices.layout(best), choices.survey
    alike = [
        best,
        *(one for one in choices.variations(layout.format) if choices.layout(one) == layout),
    ]
    lists: dict[str, Sequence[Value]] = {n: [*dict.fromkeys(one[n] for one in alike)] for n in best}
    codelet = products.codelet(layout, choices.machine.language, lists, choices.constraints(layout))
    # Moving a zero of the padding would make it an entry.
    arguments = tuple(
        one.model_copy(update={"perturb": False}) if one.name == "values" else one
        for one in codelet.manifest.arguments
    )
    description = (
        f"The product of a {survey.rows:,} × {survey.columns:,} matrix with "
        f"{survey.nonzeros:,} entries and a vector, in the format {layout.format}."
    )
    return codelet.with_keys(arguments=arguments, description=description, tags=("spmv",))
