"""Small histories. A recipe is a string such as "swap+-O3"; "~" makes it inexact, "-" a flag."""

from cti.execution.backend import Device
from cti.mining.features import Feature
from cti.mining.history import History, Outcome
from cti.mining.ranking import Question, Verdict
from cti.mining.similarity import Population
from cti.tuning.recipe import STARTS_THREADS, Candidate, Recipe, Step
from cti.tuning.technique import Advice

HERE = Device("cpu", "native", "here", "cpu", "cpu")
CATALOGUE = [Feature("stride", "", 1)]
PROMISES = {"big": 3.0, "small": 1.2}


def candidate(recipe, sites=()):
    words = [word for word in recipe.split("+") if word]
    advice = [
        Advice(w, "", "~" not in w, (), PROMISES.get(w, 1), not w.startswith("-"), sites=sites)
        for w in words
    ]
    traits = {STARTS_THREADS if word == "threads" else word: "yes" for word in words}
    return Candidate(Recipe(tuple(Step(w, 1, {}) for w in words)), None, tuple(advice), traits)


def verdict(result):
    """A speedup, or a failure's status."""
    return (
        Verdict(result, None) if isinstance(result, str) else Verdict("ok", result, result > 1.05)
    )


def outcomes(codelet, results, device="here", start=""):
    found = [Outcome(codelet, "", candidate(start).traits, device, "cpu", "ok", 1.0, True)]
    for recipe, result in results.items():
        one, traits = verdict(result), candidate(f"{start}+{recipe}").traits
        facts = (one.status, one.speedup, False, one.is_gain)
        found.append(Outcome(codelet, recipe, traits, device, "cpu", *facts))
    return found


def history(strides, trials, nests=None):
    features = {name: {"stride": stride} for name, stride in strides.items()}
    return History(Population.of(features, CATALOGUE, nests or {}), trials)


def question(recipes, known, start="", tried=None):
    """About the codelet named "new"."""
    candidates = [candidate(f"{start}+{recipe}") for recipe in recipes]
    verdicts = {candidate(r).recipe.key: verdict(result) for r, result in (tried or {}).items()}
    return Question.about("new", known, HERE, candidate(start), candidates).after(verdicts)
