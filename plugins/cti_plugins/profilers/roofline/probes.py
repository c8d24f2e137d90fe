"""Running the kernels that find a device's limits."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cti import cache, host
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import Manifest
from cti.errors import UnavailableError
from cti.execution.backend import Device
from cti.execution.bench import Bench, Settings
from cti.execution.measurement import Status, TrialError
from cti.plugin import discovery
from cti_plugins import toolchain
from cti_plugins.profilers.roofline.roofs import MEMORY, Roofs, Sweep

CPU_SOURCE, GPU_SOURCE = Path(__file__).with_name("cpu.c"), Path(__file__).with_name("gpu.cl")
SECONDS = 60
MEBIBYTE = 1 << 20
USUAL_CACHES = (host.Cache(1, 32 << 10, 1), host.Cache(2, host.UNKNOWN_CACHE_BYTES, 1))

GPU_CACHE_SIZES = [MEBIBYTE << n for n in range(2, 8)]
GPU_MEMORY_BYTES, GPU_SMALLEST_BYTES, GPU_SAMPLE_BYTES = 512 * MEBIBYTE, 64 * MEBIBYTE, 2 << 30
GPU_MACROS = {"LANES": 256, "ITEMS": 4, "CHAINS": 8}
GPU_STEPS, GPU_PEAK_ITEMS, ELEMENT_BYTES = 1024, 1 << 22, 16


def of_cpu(threads: int) -> Roofs:
    caches = host.data_caches() or USUAL_CACHES
    capacities = {c.level: c.size_bytes * min(c.count, threads) for c in caches}
    plan = list(_cpu_plan(capacities, threads))
    sizes = np.array([size for _, size in plan], np.int64)
    only_read = np.array([n > 0 and level == plan[n - 1][0] for n, (level, _) in enumerate(plan)])
    compiler = toolchain.c_compiler()
    if threads > 1 and not toolchain.has_openmp(compiler):
        raise UnavailableError("The roofs of several threads need OpenMP. Install gcc.")
    given = {"type": "int64", "shape": [len(plan)], "role": "in"}
    found = {"type": "float64", "role": "inout", "fill": 0}
    manifest = {
        "name": "roofs",
        "language": "c",
        "sources": ["cpu.c"],
        "wrapper": "cpu.c",
        "entry": "survey",
        "compiler": compiler.command,
        "flags": ["-O2", "-march=native", "-ffp-contract=fast", *["-fopenmp"] * (threads > 1)],
        "threads": threads,
        "arguments": [
            {"name": "threads", "type": "int32", "value": threads},
            {"name": "count", "type": "int32", "value": len(plan)},
            {"name": "sizes", "file": "sizes.bin", **given},
            {"name": "only_read", "file": "only_read.bin", **given},
            {"name": "peaks", "shape": [2], **found},
            {"name": "rates", "shape": [len(plan), 3], **found},
        ],
    }
    files = {
        "cpu.c": File.at(CPU_SOURCE),
        "sizes.bin": File.of(sizes.tobytes()),
        "only_read.bin": File.of(only_read.astype(np.int64).tobytes()),
    }
    (device,) = discovery.backends.named("native").devices()
    with (
        _bench(device) as bench,
        bench.load(Codelet(Manifest.model_validate(manifest), files)) as loaded,
    ):
        loaded.session.call(1, SECONDS)
        loaded.session.save(saved := bench.new_path())
        peaks, rates = (np.fromfile(saved / one.file_name) for one in loaded.inputs.outputs)
    rows = rates.reshape(-1, 3).tolist()
    sweeps = [Sweep(level, size, *row) for (level, size), row in zip(plan, rows, strict=True)]
    return Roofs(float(peaks[0]), float(peaks[1]), capacities, sweeps)


def of_gpu(device: Device) -> Roofs:
    with _bench(device) as bench:
        memory_bytes = GPU_MEMORY_BYTES
        while True:
            try:
                return _gpu_survey(bench, memory_bytes)
            except TrialError as error:
                if error.status != Status.INVALID or memory_bytes <= GPU_SMALLEST_BYTES:
                    raise
                memory_bytes //= 2


def _cpu_plan(capacities: dict[int, int], threads: int) -> Iterator[tuple[int, int]]:
    """Working sets by level: well inside each cache, and well outside the one before."""
    *inner, (last_level, last_bytes) = capacities.items()
    memory_bytes = min(max(6 * last_bytes, 128 * MEBIBYTE), 512 * MEBIBYTE * min(threads, 4))
    memory_bytes = min(memory_bytes, host.memory_bytes() // 8)
    nearer_bytes = 0
    for level, capacity in inner:
        yield level, min(capacity // 2, 4 * nearer_bytes or capacity)
        nearer_bytes = capacity
    size = max(min(last_bytes // 2, 4 * nearer_bytes), 2 * nearer_bytes, 4096 * threads)
    yield last_level, min(size, memory_bytes)
    while (size := 2 * size) <= min(last_bytes, memory_bytes // 2):
        yield last_level, size
    yield MEMORY, memory_bytes


def _gpu_survey(bench: Bench, memory_bytes: int) -> Roofs:
    """A GPU's L1 starts each launch empty, so it bounds no codelet's distinct bytes."""

    def seconds(entry: str, count: int, items: int) -> float:
        with bench.load(_gpu_probe(bench.device, entry, count, items, memory_bytes)) as loaded:
            return min(loaded.session.call(4, SECONDS))

    def bandwidth(entry: str, size_bytes: int, accesses: int = 1) -> float:
        items = GPU_SAMPLE_BYTES // (accesses * ELEMENT_BYTES * GPU_MACROS["ITEMS"])
        return GPU_SAMPLE_BYTES / seconds(entry, size_bytes // ELEMENT_BYTES, items)

    def sweep(level: int, size: int) -> Sweep:
        write = max(bandwidth("sweep_copy", size, 2), bandwidth("sweep_fill", size))
        read, update = bandwidth("sweep_read", size), bandwidth("sweep_update", size, 2)
        return Sweep(level, size, read, write, update)

    flops, float64 = 2 * GPU_STEPS * GPU_MACROS["CHAINS"] * GPU_PEAK_ITEMS, 0.0
    float32 = flops / seconds("peak_float32", GPU_STEPS, GPU_PEAK_ITEMS)
    try:
        float64 = flops / seconds("peak_float64", GPU_STEPS, GPU_PEAK_ITEMS)
    except TrialError as error:
        if error.status != Status.COMPILE_ERROR:
            raise
    sweeps = [sweep(2, size) for size in GPU_CACHE_SIZES if size < memory_bytes]
    return Roofs(float32, float64, {2: memory_bytes // 2}, [*sweeps, sweep(MEMORY, memory_bytes)])


def _gpu_probe(device: Device, entry: str, count: int, items: int, memory_bytes: int) -> Codelet:
    """The array is an input, which the runner does not restore before each call."""
    source = "gpu.cu" if device.runtime == "cuda" else "gpu.cl"
    data = {"type": "float32", "shape": [memory_bytes // 4], "role": "in", "fill": 1}
    manifest = {
        "name": "roofs",
        "language": "cuda" if device.runtime == "cuda" else "opencl",
        "sources": [source],
        "entry": entry,
        "arguments": [{"name": "count", "type": "uint32", "value": count}, {"name": "x", **data}],
        "launch": {"global": [items], "local": ["LANES"]},
        "tuning": {"parameters": {name: [value] for name, value in GPU_MACROS.items()}},
    }
    return Codelet(Manifest.model_validate(manifest), {source: File.at(GPU_SOURCE)})


@contextlib.contextmanager
def _bench(device: Device) -> Iterator[Bench]:
    backend = discovery.backends.named(device.runtime)
    with (
        cache.scratch() as folder,
        contextlib.closing(Bench(backend, device, Settings(), folder)) as bench,
        bench.reserved(),
    ):
        yield bench
