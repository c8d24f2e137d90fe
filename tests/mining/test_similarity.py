import pytest

from cti.mining.clusters import cluster, positions
from cti.mining.features import Feature, Nest, Trait
from cti.mining.similarity import Population

CATALOGUE = [
    Feature("stride", "", 1, traits=[Trait("strided", "adjective", low=0.5)]),
    Feature(
        "sums", "", 1, traits=[Trait("reductions", "noun", low=1), Trait("maps", "noun", high=0)]
    ),
    Feature("flops", "", 1, logarithmic=True),
    Feature("seconds", ""),
]


def population(**members):
    return Population.of(members, CATALOGUE)


def test_a_feature_with_large_numbers_does_not_outvote_the_others():
    found = population(
        new={"stride": 1, "sums": 1, "flops": 1e6, "seconds": 1},
        alike={"stride": 1, "sums": 1, "flops": 1e9, "seconds": 9},
        same_size={"stride": 0, "sums": 0, "flops": 1e6, "seconds": 1},
    ).neighbours("new", 1)
    assert [(n.name, n.reason) for n in found] == [("alike", "both are strided reductions")]


def test_an_unknown_feature_is_not_taken_for_zero():
    distances = population(
        new={"stride": 1, "sums": 0}, zero={"stride": 1, "sums": 0}, unknown={"stride": 1}
    ).distances("new")
    assert distances["zero"] == 0 < distances["unknown"]


def test_clusters_are_counted_and_named_by_what_their_members_share():
    members = {f"sum{n}": {"stride": 1, "sums": 1, "flops": 1000 + n} for n in range(5)}
    members |= {f"map{n}": {"stride": 0, "sums": 0, "flops": 10 + n} for n in range(4)}
    found = cluster(population(**members)).clusters
    assert [(c.label, len(c.codelets)) for c in found] == [("strided reductions", 5), ("maps", 4)]


@pytest.mark.parametrize("count", range(6))
@pytest.mark.parametrize("spread", [0, 1])
def test_a_few_codelets_or_identical_ones_can_be_clustered_and_drawn(count, spread):
    few = population(**{f"k{n}": {"stride": n * spread} for n in range(count)})
    assert sorted(name for c in cluster(few).clusters for name in c.codelets) == few.names
    assert list(positions(few)) == few.names


def test_a_codelet_is_near_one_that_has_its_nest_among_others():
    def nest(line, share, stride):
        return Nest("k.c", line, line + 2, {"work_share": share, "stride": stride})

    members = {"new": {"stride": 1}, "mixed": {"stride": 0.3}, "middling": {"stride": 0.7}}
    nests = {"mixed": [nest(1, 0.69, 0), nest(5, 0.3, 1), nest(9, 0.01, 5)]}
    found = Population.of(members, CATALOGUE, nests)
    assert list(found.distances("new")) == ["mixed", "middling"]
    assert found.of_nests().names == ["new", "mixed k.c:1-3", "mixed k.c:5-7", "middling"]
