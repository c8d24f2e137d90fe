from types import SimpleNamespace

from cti.cli import hint_views


def measured(codelet, speedup):
    outcome = SimpleNamespace(speedup=speedup, title="Swap loops", device="cpu")
    return SimpleNamespace(codelet=codelet, gain=speedup, outcome=outcome, is_loose=False)


def test_a_loss_is_not_listed_among_the_gains():
    gain, loss = measured("quick", 2.0), measured("slow", 0.5)
    mixed = SimpleNamespace(evidence=[gain, loss], helped=[gain])
    assert ", but not slow 0.50" in hint_views._evidence(mixed, "cpu")
    assert "but not" not in hint_views._evidence(SimpleNamespace(evidence=[loss], helped=[]), "cpu")
