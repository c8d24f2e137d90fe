import numpy as np
import pytest

from cti.mining import algorithms, clusters, dendrogram
from cti.mining.features import Feature
from cti.mining.similarity import Population

CATALOGUE = [Feature("flops", "", 1), Feature("reuse", "", 1)]


def blobs(size):
    chance = np.random.default_rng(0)
    centres = {"a": (0, 0), "b": (30, 0), "c": (0, 30)}
    found = {
        f"{name}{n}": dict(zip(("flops", "reuse"), centre + chance.uniform(size=2), strict=True))
        for name, centre in centres.items()
        for n in range(size)
    }
    return Population.of(found, CATALOGUE)


@pytest.mark.parametrize("algorithm", algorithms.ALGORITHMS)
def test_every_algorithm_finds_three_plain_groups(algorithm):
    found = clusters.cluster(blobs(5), None, algorithm, label_by_features=True)
    groups = {"".join({name[0] for name in one.codelets}): one for one in found.clusters}
    assert sorted(groups) == ["a", "b", "c"]
    assert groups["b"].label == "high flops, low reuse"
    assert found.scores.silhouette > 0.9 > 0.1 > found.scores.davies_bouldin
    assert (found.tree[-1].size, found.tree[-1].cluster) == (15, None)


def test_the_representative_is_nearest_to_the_centre():
    line = {name: {"flops": at} for name, at in {"low": 0, "middle": 4, "high": 10}.items()}
    [one] = clusters.cluster(Population.of(line, CATALOGUE), 1).clusters
    assert one.representative == "middle"


def test_a_large_tree_is_cut_to_its_top_and_loses_no_member():
    tree = clusters.cluster(blobs(70), 3).tree
    leaves = [branch for branch in tree if not branch.parts]
    assert len(leaves) == dendrogram.LEAVES_OF_MANY
    assert sum(leaf.size for leaf in leaves) == 210
    assert all(tree[part].height <= one.height for one in tree for part in one.parts)


def test_codelets_can_be_drawn_by_one_feature():
    few = Population.of({f"k{n}": {"flops": n} for n in range(6)}, CATALOGUE[:1])
    assert list(clusters.positions(few)) == few.names
