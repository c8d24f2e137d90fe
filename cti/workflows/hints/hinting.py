"""Hints: find similar codelets, rank what worked for them, try it, and remember the result."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from django.contrib.auth.models import User

from cti.confinement import cell
from cti.errors import InputError, UnavailableError
from cti.extraction import line_numbers
from cti.plugin import devices, discovery
from cti.repository import models
from cti.workflows.experiment import Experiment
from cti.workflows.hints import mining
from cti.workflows.hints.advising import Adviser, Options
from cti.workflows.hints.hint import Hints
from cti.workflows.profiles import profiling
from cti.workflows.progress import SILENT, Progress
from cti.workflows.subject import Subject

PATIENCE_SECONDS = 0.9
"""How long a ranking alone waits for profilers. Counting a large kernel's work can take long."""
DEFAULTS = Options()


def hints(
    subject: Subject, viewer: User, tries: int, options: Options, progress: Progress = SILENT
) -> Hints:
    """The main job. Each trial informs the choice of the next."""
    discovery.rankers.named(options.ranker)
    if tries or options.device:
        devices.choose(subject.codelet, options.device)
    progress.working(f"Profiling {subject.name}")
    with ThreadPoolExecutor() as pool:
        # Both mostly wait for children. What the search finds is cached, and a failure comes again.
        pool.submit(cell.carried(_look_for_recipes), subject, options)
        problems = profiling.ensure_profiled(subject, None if tries else PATIENCE_SECONDS)
    mining.profile_the_rest(viewer, progress, only_tried=True)
    if not tries:
        return stored_hints(subject, viewer, options, problems)

    adviser = Adviser(subject, viewer, options)
    with Experiment.start(subject, adviser.device, options.settings) as experiment:
        progress.working("Running the baseline")
        baseline = experiment.require_baseline()
        progress.say(baseline.summary)
        for done in range(tries):
            if (candidate := adviser.next_to_try()) is None:
                break
            progress.working(candidate.title, done, tries)
            progress.say(experiment.attempt(candidate).summary)
    return adviser.advise([*problems, *baseline.warnings])


def _look_for_recipes(subject: Subject, options: Options) -> None:
    device = devices.choose(subject.codelet, options.device)
    subject.cookbook.candidates(subject.codelet, device, options.threads)


def stored_hints(
    subject: Subject, viewer: User | None, options: Options = DEFAULTS, notes: Sequence[str] = ()
) -> Hints:
    """From what is stored. It neither builds nor runs the codelet."""
    try:
        return Adviser(subject, viewer, options).advise(notes)
    except UnavailableError as error:
        return Hints([], None, [*notes, str(error)])


def objections(subject: Subject) -> list[str]:
    found = subject.cookbook.objections(subject.codelet)
    return [line_numbers.in_program(objection, subject.codelet) for objection in found]


def try_recipe(
    subject: Subject, key: str, options: Options, progress: Progress = SILENT
) -> models.Trial:
    """Tries the hint whose recipe has this key. Only recipes that CTI offers are taken."""
    device = devices.choose(subject.codelet, options.device)
    with Experiment.start(subject, device) as experiment:
        candidate = experiment.cookbook.offered(subject.codelet, device, options.threads, key)
        if candidate is None:
            raise InputError(f"That recipe does not apply to {subject.name}. Reload its hints.")
        progress.working("Running the baseline")
        progress.say(experiment.require_baseline().summary)
        progress.working(candidate.title)
        trial = experiment.attempt(candidate)
    progress.say(trial.summary)
    return trial
