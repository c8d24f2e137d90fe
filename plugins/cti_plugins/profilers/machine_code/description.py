"""A hot loop as features, as a sentence and as a listing."""

from collections import Counter
from collections.abc import Mapping, Sequence

from cti.codelet.codelet import Codelet
from cti.errors import CtiError
from cti.mining.exhibits import Assembly, Instruction
from cti.mining.features import Profile
from cti.plugin.stage import Stage
from cti_plugins.profilers.machine_code import binutils, hot, mca
from cti_plugins.profilers.machine_code.hot import HotLoop
from cti_plugins.profilers.machine_code.x86 import Kind, Operation

MIX: tuple[Kind, ...] = ("float", "divide", "integer", "shuffle", "branch", "call")
CHAIN_MARGIN = 1.1


def profile(stage: Stage) -> Profile:
    try:
        before = _describe(hot.of_baseline(stage), stage.codelet)
    except hot.NoLoopError as error:
        return Profile({}, notes=[f"No hot loop was found in the machine code: {error}."])
    if (best := stage.best) is None:
        return before
    try:
        after = _describe(hot.find(stage, best.codelet), best.codelet, best.title)
    except (hot.NoLoopError, CtiError) as error:
        reason = str(error).rstrip(".")
        after = Profile({}, notes=[f"The best recipe's hot loop is not shown: {reason}."])
    return Profile(
        before.features,
        notes=list(dict.fromkeys([*before.notes, *after.notes])),
        report="\n".join(filter(None, (before.report, after.report))),
        exhibits=[*before.exhibits, *after.exhibits],
    )


def _describe(found: HotLoop, codelet: Codelet, best: str = "") -> Profile:
    """`best` is the title of the best recipe, if this is its loop."""
    title = best or "Baseline"
    features, notes = {"loop_share": found.share, **_mix(found.iteration)}, []
    try:
        estimate = mca.estimate(found.iteration)
        features |= {"model_cycles": estimate.cycles, "port_cycles": estimate.port_cycles}
    except CtiError as error:
        estimate = None
        notes.append(f"The hot loop's modelled cycles and its busiest port are unknown: {error}.")
    if trace := found.trace:
        features |= {
            "chain_cycles": trace.chain.cycles,
            "chain_chases": float(trace.chain.chases),
            "chain_through_memory": float(trace.chain.through_memory),
            "scattered_share": trace.scattered_share,
            "erratic_branches": trace.erratic_branches,
        }
    else:
        whose = "best recipe" if best else "baseline"
        notes.append(
            f"The chain and addresses of the {whose}'s hot loop are unknown: "
            "too few of its iterations were traced."
        )
    assembly = _assembly(found, codelet, title, _summary(found, features, estimate))
    listing = "\n".join(instruction.text for instruction in assembly.instructions)
    report = f"# {title}: {assembly.place}\n{listing}\n\n{estimate.report if estimate else ''}"
    rounded = {name: round(value, 3) for name, value in features.items()}
    return Profile(rounded, notes=notes, report=report, exhibits=[assembly])


def _mix(iteration: Sequence[Operation]) -> dict[str, float]:
    kinds, count = Counter(one.kind for one in iteration), len(iteration)
    # Scalar code too copies, clears and masks whole registers.
    work = [one for one in iteration if _is_work(one)]
    if any(one.kind == "float" for one in work):
        work = [one for one in work if "mm" in one.plain]
    vector = [one.vector_bits for one in work if one.vector_bits]
    return {
        "loop_instructions": count,
        "vector_ratio": len(vector) / max(len(work), 1),
        "vector_bits": Counter(vector).most_common(1)[0][0] if vector else 0,
        "load_mix": sum(one.loads for one in iteration) / count,
        "store_mix": sum(one.stores for one in iteration) / count,
        **{f"{kind}_mix": kinds[kind] / count for kind in MIX},
    }


def _is_work(one: Operation) -> bool:
    if one.memory and one.memory.registers - {"rsp"}:
        return True
    is_mask = one.kind == "float" and any(word in one.name for word in ("and", "or"))
    computes = one.kind in ("float", "divide") or (one.kind == "integer" and one.vector_bits > 0)
    return computes and not (one.clears or is_mask)


def _summary(found: HotLoop, features: Mapping[str, float], estimate: mca.Estimate | None) -> str:
    ratio, bits = features["vector_ratio"], features["vector_bits"]
    width = f"{ratio:.0%} vectorized at {bits:.0f} bits" if bits else "scalar"
    text = (
        f"{found.share:.0%} of the time; {len(found.iteration)} instructions an iteration, {width}."
    )
    if callees := sorted({one.callee.partition("@")[0] for one in found.iteration} - {""}):
        text += f" It calls {', '.join(callees)}."
    port_cycles = estimate.port_cycles if estimate else 0.0
    chain = found.trace.chain if found.trace else None
    is_chained = chain is not None and chain.cycles > CHAIN_MARGIN * port_cycles
    if estimate:
        text += f" llvm-mca ({estimate.model}) expects {estimate.cycles:.1f} cycles an iteration"
        text += " without the calls" * bool(callees)
        text += (
            f"; {estimate.port} would allow {port_cycles:.1f}."
            if is_chained
            else f", limited by {estimate.port}."
        )
    if chain and is_chained:
        names = [one.name for one in chain.operations if one.kind != "move" or one.memory]
        links = ", ".join(names[:6]) + ", …" * (len(names) > 6)
        way = " through memory" if chain.through_memory else ""
        way = " through a load's address" if chain.chases else way
        text += f" Each iteration waits about {chain.cycles:.0f} cycles for the last{way}: {links}."
    return text


def _assembly(found: HotLoop, codelet: Codelet, title: str, summary: str) -> Assembly:
    body = found.loop.body
    places = binutils.source_lines(found.program, list(body), codelet.code)
    files = Counter(file for file, _ in places.values())
    file = files.most_common(1)[0][0] if files else ""
    lines = {at: line for at, (name, line) in places.items() if name == file}
    busy = [lines[one.address] for one in found.iteration if one.address in lines]
    ends = "-".join(map(str, dict.fromkeys((min(busy), max(busy))))) if busy else ""
    jumps = {one.target for one in body.values() if one.kind == "branch"}
    labels = {at: f".L{n}" for n, at in enumerate((at for at in body if at in jumps), 1)}
    instructions = []
    for at, one in body.items():
        if at in labels:
            instructions.append(Instruction(f"{labels[at]}:"))
        instructions.append(Instruction(_spelled(one, labels), lines.get(at)))
    return Assembly(title, f"{file}:{ends}" if ends else "", summary, instructions)


def _spelled(one: Operation, labels: Mapping[int, str]) -> str:
    operands = ", ".join(one.operands)
    if one.kind == "branch" and one.target is not None and not one.is_indirect:
        operands = labels.get(one.target, "out")
    prefix = one.text[: one.text.index(one.plain)] if one.kind != "nothing" else ""
    return f"{prefix + one.name:<11} {one.callee or operands}".strip()
