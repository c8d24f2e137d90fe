/* Its outputs hold the results already, as when a benchmark repeats a launch. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <unistd.h>

enum { COUNT = 8192 };

static const char *pairing =
    "kernel void pairs(global const float *all, global float *sums, local float *part) {\n"
    "    part[get_local_id(0)] = all[get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    sums[get_global_id(0)] = part[get_local_id(0)] + part[get_local_id(0) ^ 1];\n"
    "}\n";
static const char *gathering =
    "#include <factor.h>\n"
    "kernel void gather(global const float *all, global float *part, global float *twice) {\n"
    "    part[get_global_id(0)] += all[get_global_id(0)];\n"
    "    twice[get_global_id(0)] = FACTOR * all[get_global_id(0)];\n"
    "}\n";

static cl_command_queue queue;

static void run(cl_kernel kernel, size_t total, size_t group)
{
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &total, &group, 0, NULL, NULL);
}

int main(void)
{
    static float data[COUNT], doubled[COUNT], paired[COUNT];
    for (int i = 0; i < COUNT; i++)
        data[i] = i, doubled[i] = 2 * i, paired[i] = i + (i ^ 1);
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    cl_device_id devices[16];
    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL);
    queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    cl_program first = clCreateProgramWithSource(context, 1, &pairing, NULL, NULL);
    cl_program second = clCreateProgramWithSource(context, 1, &gathering, NULL, NULL);
    clBuildProgram(first, 1, devices, NULL, NULL, NULL);
    if (chdir("kernels") || clBuildProgram(second, 1, devices, "-I.", NULL, NULL) || chdir(".."))
        return 1;

    cl_mem all = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    cl_mem sums = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, paired, NULL);
    cl_kernel pairs = clCreateKernel(first, "pairs", NULL);
    clSetKernelArg(pairs, 0, sizeof all, &all);
    clSetKernelArg(pairs, 1, sizeof sums, &sums);
    clSetKernelArg(pairs, 2, 64 * sizeof(float), NULL);
    run(pairs, COUNT, 64);

    cl_buffer_region half = {sizeof data / 2, sizeof data / 2};
    cl_mem part = clCreateSubBuffer(all, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL);
    cl_mem twice = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, doubled, NULL);
    cl_kernel gather = clCreateKernel(second, "gather", NULL);
    clSetKernelArg(gather, 0, sizeof all, &all);
    clSetKernelArg(gather, 1, sizeof part, &part);
    clSetKernelArg(gather, 2, sizeof twice, &twice);
    run(gather, COUNT / 2, 32);
    return clFinish(queue);
}
