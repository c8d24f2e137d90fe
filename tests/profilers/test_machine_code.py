"""Finding and reading the loop that really runs."""

import dataclasses

import pytest
from cti_plugins.profilers.machine_code import MachineCodeProfiler, description, hot, mca
from cti_plugins.profilers.machine_code.x86 import Operation

from cti.tuning.recipe import Candidate, Recipe
from tests.driver import needs_program
from tests.profilers.hot_loops import looping, needs_x86, staged

pytestmark = needs_x86
AXPY = "y[i] += 0.5 * x[i]"


def profile(tmp_path, statement, **keys):
    with staged(looping(tmp_path, statement, **keys)) as stage:
        return MachineCodeProfiler().measure(stage)


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=needs_program("clang"))])
def test_the_loop_is_shown_before_and_after_the_best_recipe(tmp_path, compiler):
    with staged(looping(tmp_path, AXPY, compiler=compiler)) as stage:
        best = Candidate(Recipe(), stage.codelet.with_keys(flags=("-O3",)), (), frozenset())
        found = MachineCodeProfiler().measure(dataclasses.replace(stage, best=best))
    before, after = ({i.text.split()[0]: i.line for i in e.instructions} for e in found.exhibits)
    assert before["mulsd"] == after["mulpd"] == 7
    assert "mulsd" not in after, "the remainder is another loop"
    assert "100% vectorized at 128 bits" in found.exhibits[1].summary
    assert found.exhibits[0].place.startswith("kernel.c:")
    assert found.features["vector_ratio"] == 0
    assert found.features["store_mix"] * found.features["loop_instructions"] == pytest.approx(
        1, 0.02
    )


@pytest.mark.parametrize(
    ("statement", "chained", "through_memory", "chases"),
    [
        (AXPY, False, 0, 0),
        ("sum += x[i]", True, 0, 0),
        ("sum = cos(sum)", True, None, None),
        ("y[i] = 0.5 * y[i - lag] + x[i]", True, 1, 0),
        ("at = (unsigned)(x[at] * 400) + i / 2", True, 0, 1),
    ],
)
def test_the_chain_is_followed(tmp_path, statement, chained, through_memory, chases):
    features = profile(tmp_path, statement).features
    assert (features["chain_cycles"] > 2) == chained
    assert through_memory in (None, features["chain_through_memory"])
    assert chases in (None, features["chain_chases"])
    assert features["scattered_share"] == 0


def test_a_note_says_whose_loop_was_not_traced(tmp_path):
    with staged(looping(tmp_path, AXPY)) as stage:
        untraced = dataclasses.replace(hot.of_baseline(stage), trace=None)
        found = description._describe(untraced, stage.codelet, "unroll")
    assert "of the best recipe's hot loop are unknown" in found.notes[-1]


def test_hashed_addresses_are_scattered(tmp_path):
    statement = "sum += x[(i * 2654435761u >> 9) & (n - 1)]"
    assert profile(tmp_path, statement, n=1 << 18, rounds=2).features["scattered_share"] > 0.8


@needs_program("llvm-mca")
def test_llvm_mca_finds_divisions_dearer_than_additions():
    adding, dividing = (
        mca.estimate([Operation(0, b"", f"{name} %xmm0,%xmm{n}") for n in range(1, 9)])
        for name in ("addsd", "divsd")
    )
    assert dividing.port_cycles > 2 * adding.port_cycles > 0
    assert "Resource pressure" in dividing.report


@pytest.mark.parametrize(
    ("text", "reads", "writes"),
    [
        ("addsd 0x8(%rax,%rcx,8),%xmm1", "v1", "v1"),
        ("vaddpd %ymm0,%ymm1,%ymm2", "v0 v1", "v2"),
        ("vfmadd231pd %zmm0,%zmm1,%zmm2{%k1}", "v0 v1 v2 k1", "v2"),
        ("xor %eax,%eax", "", "rax flags"),
        ("lea 0x1(%rdi,%r8,2),%esi", "rdi r8", "rsi"),
        ("idiv %ecx", "rax rcx rdx", "rax rdx flags"),
        ("cmovl %r9d,%ebx", "r9 rbx flags", "rbx"),
    ],
)
def test_an_instructions_registers_are_known(text, reads, writes):
    one = Operation(0, b"", text)
    assert (one.reads, one.writes) == (set(reads.split()), set(writes.split()))
