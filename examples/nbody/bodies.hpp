// A cloud of bodies on the first OpenCL device.
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <utility>
#include <vector>

inline void check(cl_int error, const char *doing)
{
    if (error != CL_SUCCESS) {
        std::fprintf(stderr, "OpenCL error %d while %s\n", error, doing);
        std::exit(1);
    }
}

struct Bodies {
    int n;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_mem before, after;

    explicit Bodies(int count) : n(count)
    {
        cl_platform_id platform;
        check(clGetPlatformIDs(1, &platform, nullptr), "finding a platform");
        check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "finding a device");
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
        queue = clCreateCommandQueue(context, device, 0, nullptr);
        std::minstd_rand random;
        std::vector<float> values(4 * n);
        for (int i = 0; i < 4 * n; i++)
            values[i] = i % 4 == 3 ? 1.0f / n : random() % 10000 / 10000.0f;
        before = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 16 * n, values.data(), nullptr);
        after = clCreateBuffer(context, CL_MEM_READ_WRITE, 16 * n, nullptr, nullptr);
    }

    std::string device_name() const
    {
        char name[256] = "";
        clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, nullptr);
        return name;
    }

    cl_kernel compile(const std::string &options) const
    {
        std::ifstream file("forces.cl");
        const std::string source(std::istreambuf_iterator<char>(file), {});
        const char *text = source.c_str();
        cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
        check(clBuildProgram(program, 1, &device, options.c_str(), nullptr, nullptr), "compiling");
        cl_int error;
        cl_kernel kernel = clCreateKernel(program, "advance", &error);
        check(error, "reading forces.cl");
        return kernel;
    }

    // The last step's result is the next one's input.
    void pass_to(cl_kernel kernel)
    {
        clSetKernelArg(kernel, 0, sizeof n, &n);
        clSetKernelArg(kernel, 1, sizeof before, &before);
        clSetKernelArg(kernel, 2, sizeof after, &after);
        std::swap(before, after);
    }

    void print_spread() const
    {
        std::vector<float> values(4 * n);
        check(clEnqueueReadBuffer(queue, before, CL_TRUE, 0, 16 * n, values.data(), 0, nullptr, nullptr),
              "reading the result");
        double sum = 0;
        for (int i = 0; i < 4 * n; i++)
            sum += i % 4 == 3 ? 0 : (values[i] - 0.5) * (values[i] - 0.5);
        std::printf("spread %.6f\n", sum / n);
    }
};

inline size_t whole_groups(size_t items, size_t group) { return (items + group - 1) / group * group; }
