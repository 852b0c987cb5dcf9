/* The first OpenCL device, for the examples. Build one with: cc -g overflow.c -lOpenCL
 * With -DFIXED it is its correct twin. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef FIXED
#define FIXED 0
#endif

static cl_context context;
static cl_command_queue queue;

static inline void open_device(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
    fputs("there is no OpenCL device\n", stderr);
    exit(2);
  }
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
}

static inline cl_kernel build_kernel(const char* name, const char* source) {
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL) != CL_SUCCESS) exit(2);
  return clCreateKernel(program, name, NULL);
}
