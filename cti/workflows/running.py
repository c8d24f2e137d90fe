"""Running a codelet once."""

from collections.abc import Mapping

from cti.codelet import space
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.errors import InputError, did_you_mean
from cti.execution.backend import Device
from cti.execution.bench import Settings
from cti.plugin import devices
from cti.repository import models
from cti.tuning import parameters
from cti.tuning.recipe import Recipe
from cti.workflows.experiment import NO_REFERENCE, USUAL, Experiment
from cti.workflows.progress import SILENT, Progress
from cti.workflows.subject import Subject
from cti.workflows.typed_options import parameter_value


def run(
    subject: Subject,
    device: str | Device | None = None,
    values: Mapping[str, str] | None = None,
    settings: Settings = USUAL,
    progress: Progress = SILENT,
) -> models.Trial:
    """`values` are parameters as a person typed them; the others keep the baseline's."""
    configuration = _configuration(subject.codelet, values or {})
    with Experiment.start(subject, devices.choose(subject.codelet, device), settings) as experiment:
        progress.working(f"Running {subject.name} on {experiment.runner.device.name}")
        if repr(configuration) == repr(subject.codelet.parameters):
            return experiment.record(experiment.cook(Recipe()), experiment.runner.baseline)
        if experiment.runner.oracle is None:
            progress.say(NO_REFERENCE)
            return experiment.record(experiment.cook(Recipe()), experiment.runner.baseline)
        candidate = experiment.cook(parameters.recipe(configuration))
        checked = experiment.runner.recheck(candidate.codelet, experiment.measure(candidate))
        return experiment.record(candidate, checked)


def _configuration(codelet: Codelet, values: Mapping[str, str]) -> space.Configuration:
    tuning, configuration = codelet.manifest.tuning, dict(codelet.parameters)
    for name, typed in values.items():
        if name not in configuration:
            advice = (
                did_you_mean(name, configuration)
                or f" It has {', '.join(configuration) or 'none'}."
            )
            raise InputError(f'--set: {codelet.name} has no parameter "{name}".{advice}')
        listed, value = tuning.parameters[name], parameter_value(typed)
        if isinstance(value, str) and not any(isinstance(other, str) for other in listed):
            raise InputError(
                f'--set: {name} takes numbers, such as {listed[0]}, and not "{typed}".'
            )
        same = (other for other in listed if str(other) == typed or other == value)
        configuration[name] = next(same, value)
    try:
        broken = space.broken_constraint(tuning, codelet.manifest.sizes | configuration)
    except ExpressionError as error:
        raise InputError(f"--set: {error}") from None
    if broken:
        shown = ", ".join(f"{name}={value}" for name, value in configuration.items())
        raise InputError(f'--set: {shown} breaks the constraint "{broken}". Choose other values.')
    return configuration
