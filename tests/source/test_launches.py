"""The launch that a draft gives an OpenCL or CUDA kernel. No device is needed."""

import pytest

from tests.source.kernels import arrays_of, codelet_of, refusal, scalars_of


def test_a_guard_tells_the_number_of_work_items(tmp_path):
    source = """__kernel void f(int w, int h, __global float *image) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x >= w || y >= h) return;
        image[y * w + x] *= 2;
    }"""
    codelet = codelet_of(tmp_path, source, "kernel.cl", w=50, h=30)
    assert codelet.launch() == ((50, 30), None)
    assert arrays_of(codelet) == {"image": ("inout", 30, 50)}


def test_a_count_that_is_rounded_up_to_groups_anyway_is_written_plainly(tmp_path):
    source = """kernel void f(int n, global float *x) {
        int i = get_group_id(0) * 4 + get_local_id(0);
        if (i < n) x[i] = 1;
    }"""
    launch = codelet_of(tmp_path, source, "kernel.cl", n=10).manifest.launch
    assert (launch.global_, launch.local) == (("n",), (4,))


def test_without_a_guard_the_rows_and_the_size_left_over_tell_it(tmp_path):
    source = """__kernel void f(int rows, int cols, __global float *a) {
        a[get_global_id(1) * cols + get_global_id(0)] = 1;
    }"""
    assert codelet_of(tmp_path, source, "kernel.cl", rows=8, cols=24).launch() == ((24, 8), None)


def test_a_kernel_with_no_size_takes_the_one_that_is_given(tmp_path):
    source = "kernel void f(global float3 *p) { p[get_global_id(0)] *= 2; }"
    codelet = codelet_of(tmp_path, source, "kernel.cl", n=64)
    assert arrays_of(codelet) == {"p": ("inout", 64, 4)}
    assert "--global COUNT" in refusal(tmp_path, source, "kernel.cl")


def test_a_local_pointer_is_scratch_space_for_one_group(tmp_path):
    source = """__kernel void f(int n, global const float *x, global float *y, local float *s) {
        int lane = get_local_id(0), i = get_global_id(0);
        s[lane] = i < n ? x[i] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane == 0) y[get_group_id(0)] = s[0] + s[1];
    }"""
    codelet = codelet_of(tmp_path, source, "kernel.cl", {"launch_local": ["64"]}, n=1000)
    assert arrays_of(codelet) == {"x": ("in", 1000), "y": ("out", 16), "s": ("scratch", 64)}


def test_a_shared_array_tells_the_block_size_and_a_block_makes_each_result(tmp_path):
    source = """__global__ void f(const float *a, float *sums, int rows, int cols) {
        __shared__ float part[128];
        part[threadIdx.x] = 0;
        for (int j = threadIdx.x; j < cols; j += blockDim.x)
            part[threadIdx.x] += a[blockIdx.x * cols + j];
        __syncthreads();
        if (threadIdx.x == 0) sums[blockIdx.x] = part[0];
    }"""
    codelet = codelet_of(tmp_path, source, "kernel.cu", rows=10, cols=300)
    assert codelet.launch() == ((1280,), (128,))
    assert arrays_of(codelet) == {"a": ("in", 10, 300), "sums": ("out", 10)}


def test_host_code_is_passed_over_but_gives_the_scalars(tmp_path):
    source = """#include <cstdio>
    #include <cuda_runtime.h>
    __global__ void move(int n, float dt, float3 *p) {
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
            p[i].x += dt * p[i].z;
    }
    int main() {
        float3 *p;
        cudaMallocManaged(&p, 12000);
        move<<<4, 256>>>(1000, 0.5f, p);
        printf("%f", p[0].x);
    }"""
    codelet = codelet_of(tmp_path, source, "move.cu")
    assert scalars_of(codelet) == {"n": 1000, "dt": 0.5}
    assert arrays_of(codelet) == {"p": ("inout", 1000, 3)}
    assert codelet.launch() == ((1024,), (256,))


def test_the_launch_follows_a_tuning_parameter(tmp_path):
    source = """__kernel void f(int n, __global float *x) {
        for (int k = 0; k < EACH; k++) {
            int i = get_global_id(0) * EACH + k;
            if (i < n) x[i] += 1;
        }
    }"""
    codelet = codelet_of(tmp_path, source, "kernel.cl", {"parameters": {"EACH": [2, 8]}}, n=100)
    assert codelet.launch()[0] == (50,)
    assert codelet.with_parameters({"EACH": 8}).launch()[0] == (13,)


@pytest.mark.parametrize(
    ("group", "body"),
    [
        ("WG", "x[blockIdx.x * WG * tile + threadIdx.x + k * WG]"),
        ("WG", "x[blockIdx.x * SPAN + threadIdx.x + k * WG]"),
        ("WG", "x[blockIdx.x * span + threadIdx.x * tile + k]"),
        ("block_size_x", "x[(blockIdx.x * tile + k) * blockDim.x + threadIdx.x]"),
        ("BLOCK_SIZE", "x[(blockIdx.x + k * gridDim.x) * blockDim.x + threadIdx.x]"),
    ],
)
def test_each_work_item_makes_a_tile_of_results(tmp_path, group, body):
    source = f"""#define SPAN ({group} * tile)
    __global__ void f(float *x, int n) {{
        const int span = SPAN;
        for (int k = 0; k < tile; k++) if ({body[2:-1]} < n) {body} = 1;
    }}"""
    options = {"parameters": {group: [64, 128], "tile": [1, 4]}}
    codelet = codelet_of(tmp_path, source, "kernel.cu", options, n=1024)
    assert codelet.with_parameters({group: 128, "tile": 4}).launch() == ((256,), (128,))
    assert codelet.arrays[0].shape == ("n",)


def test_tiles_without_a_guard_have_plain_shapes_and_a_constraint(tmp_path):
    source = """#define ROWS (TS / EACH)
    kernel void f(int m, int n, int k, global const float *a, global float *c) {
        int x = get_group_id(0) * TS + get_local_id(0), y = get_group_id(1) * TS + get_local_id(1);
        for (int t = 0; t < k / TS; t++) for (int w = 0; w < EACH; w++)
            c[(y + w * ROWS) * n + x] += a[(y + w * ROWS) * k + t * TS + get_local_id(0)];
    }"""
    options = {"parameters": {"TS": [8, 16], "EACH": [1, 2]}}
    codelet = codelet_of(tmp_path, source, "kernel.cl", options, m=32, n=64, k=48)
    assert [array.shape for array in codelet.arrays] == [("m", "k"), ("m", "n")]
    assert set(codelet.manifest.tuning.constraints) == {f"{size} % TS == 0" for size in "mnk"}
    assert codelet.with_parameters({"TS": 16, "EACH": 2}).launch() == ((64, 16), (16, 8))


@pytest.mark.parametrize("options", [{}, {"parameters": {"block_size_x": [512, 256]}}])
def test_a_result_for_each_group_fits_at_sizes_that_do_not_divide(tmp_path, options):
    source = """kernel void f(int n, global const float *x, global float *y) {
        if (get_global_id(0) < n) y[get_group_id(0)] = x[get_global_id(0)];
        y[get_group_id(0)] *= 2;
    }"""
    codelet = codelet_of(tmp_path, source, "kernel.cl", options, n=1024)
    assert arrays_of(codelet.with_keys(sizes={"n": 2049}))["y"][1:] == (9,)
    assert not codelet.manifest.tuning.constraints
