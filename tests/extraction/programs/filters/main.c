#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

#define GROUP_WIDTH 4
enum { SIDE = 256, COUNT = SIDE * SIDE };

static const char *counting =
    "__kernel void count(__global int *numbers, long first)\n"
    "{ numbers[get_global_id(0)] = first + get_global_id(0); }\n";

static cl_context context;
static cl_device_id device;
static float data[COUNT];

static cl_program built(const char *source, const char *options)
{
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, options, NULL, NULL);
    return program;
}

#define SET(kernel, place, value) clSetKernelArg(kernel, place, sizeof(value), &(value))

int main(void)
{
    static char source[4096];
    cl_platform_id platforms[8];
    cl_uint count = 0;
    clGetPlatformIDs(8, platforms, &count);
    for (cl_uint i = 0; i < count && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    if (!fread(source, 1, sizeof source - 1, fopen("filters.cl", "r")))
        return 1;
    cl_program program = built(source, "-D TAPS=24 -I.");

    for (int i = 0; i < COUNT; i++)
        data[i] = (float)(i * 37 % 101);
    cl_mem a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    cl_mem b = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_NO_ACCESS, sizeof data, data, NULL);
    int side = SIDE;
    cl_kernel smooth = clCreateKernel(program, "smooth", NULL);
    size_t total[2] = {SIDE, SIDE};
    size_t group[2] = {GROUP_WIDTH, 2};
    SET(smooth, 2, side), SET(smooth, 3, side);
    for (int pass = 0; pass < 6; pass++) {
        SET(smooth, pass % 2, a), SET(smooth, 1 - pass % 2, b);
        clEnqueueNDRangeKernel(queue, smooth, 2, NULL, total,
                               group, 0, NULL, NULL);
    }

    struct { int step; float gain; } setting = {3, 1.5f};
    size_t start = 64, some = 1024, team = 64;
    cl_kernel amplify = clCreateKernel(program, "amplify", NULL);
    SET(amplify, 0, a), SET(amplify, 1, a), SET(amplify, 2, setting);
    clSetKernelArg(amplify, 3, sizeof(cl_mem), NULL);
    clEnqueueNDRangeKernel(queue, amplify, 1, &start, &some, NULL, 0, NULL, NULL);

    cl_kernel totals = clCreateKernel(program, "totals", NULL);
    SET(totals, 0, a), SET(totals, 1, b);
    clSetKernelArg(totals, 2, team * sizeof(float), NULL);
    clEnqueueNDRangeKernel(queue, totals, 1, NULL, &some, &team, 0, NULL, NULL);

    cl_kernel idle = clCreateKernel(program, "idle", NULL);
    SET(idle, 0, a);
    clEnqueueTask(queue, idle, 0, NULL, NULL);

    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
    cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, data, NULL);
    cl_kernel sample = clCreateKernel(program, "sample", NULL);
    SET(sample, 0, image), SET(sample, 1, b);
    clEnqueueTask(queue, sample, 0, NULL, NULL);

    cl_long first = 7;
    cl_kernel numbering = clCreateKernel(built(counting, NULL), "count", NULL);
    SET(numbering, 0, b), SET(numbering, 1, first);
    clEnqueueNDRangeKernel(queue, numbering, 1, NULL, &some, NULL, 0, NULL, NULL);

    cl_mem same = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, some * sizeof(float), data, NULL);
    cl_mem again = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, some * sizeof(float), data, NULL);
    cl_kernel copy = clCreateKernel(program, "copy", NULL);
    SET(copy, 0, same), SET(copy, 1, again);
    clEnqueueNDRangeKernel(queue, copy, 1, NULL, &some, NULL, 0, NULL, NULL);

    clEnqueueReadBuffer(queue, a, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL);
    printf("%g\n", data[100]);
    return 0;
}
