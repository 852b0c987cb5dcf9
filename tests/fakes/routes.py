"""The ways in which a C program can reach a device's allocator, behind one set of macros."""

# Each layer's spelling of the same few calls. CALL is how the program gets at a function.
ACL = """
    #define USE(device) OK(CALL(aclrtSetDevice)(device))
    #define ALLOC(out, size) CALL(aclrtMalloc)(out, size, NORMAL_ONLY)
    #define FREE(block) CALL(aclrtFree)(block)
    #define ALLOC_PINNED(out, size) CALL(aclrtMallocHost)(out, size)
    #define FREE_PINNED(block) CALL(aclrtFreeHost)(block)
    enum { REFUSED = RT_BAD_PARAMETER, FULL = RT_OUT_OF_MEMORY, EMPTY = ACL_BAD_PARAMETER };
"""
RT = """
    #define USE(device) OK(CALL(rtSetDevice)(device))
    #define ALLOC(out, size) CALL(rtMalloc)(out, size, RT_HBM, MODULE_APP)
    #define FREE(block) CALL(rtFree)(block)
    #define ALLOC_PINNED(out, size) CALL(rtMallocHost)(out, size, MODULE_APP)
    #define FREE_PINNED(block) CALL(rtFreeHost)(block)
    enum { REFUSED = RT_BAD_PARAMETER, FULL = RT_OUT_OF_MEMORY, EMPTY = RT_BAD_PARAMETER };
"""
HAL = """
    __thread int in_use;
    #define USE(device) OK(CALL(fakeHalSelectDevice)(in_use = (device)))
    #define IN(space, out, size) CALL(halMemAlloc)(out, size, HAL_FLAG(in_use, space, MODULE_APP))
    #define ALLOC(out, size) IN(SPACE_DEVICE, out, size)
    #define FREE(block) CALL(halMemFree)(block)
    #define ALLOC_PINNED(out, size) IN(SPACE_HOST, out, size)
    #define FREE_PINNED FREE
    enum { REFUSED = HAL_BAD_VALUE, FULL = HAL_OUT_OF_MEMORY, EMPTY = HAL_BAD_VALUE };
"""
CUDART = """
    #define USE(device) OK(CALL(cudaSetDevice)(device))
    #define ALLOC(out, size) CALL(cudaMalloc)(out, size)
    #define FREE(block) CALL(cudaFree)(block)
    #define ALLOC_PINNED(out, size) CALL(cudaMallocHost)(out, size)
    #define FREE_PINNED(block) CALL(cudaFreeHost)(block)
    enum { REFUSED = cudaErrorInvalidValue, FULL = cudaErrorMemoryAllocation, EMPTY = cudaSuccess };
"""
DRIVER = """
    void USE(int device) {
      CUcontext context;
      OK(CALL(cuInit)(0));
      OK(CALL(cuDevicePrimaryCtxRetain)(&context, device));
      OK(CALL(cuCtxSetCurrent)(context));
    }
    #define ALLOC(out, size) CALL(cuMemAlloc)((CUdeviceptr*)(out), size)
    #define FREE(block) CALL(cuMemFree)((CUdeviceptr)(block))
    #define ALLOC_PINNED(out, size) CALL(cuMemAllocHost)(out, size)
    #define FREE_PINNED(block) CALL(cuMemFreeHost)(block)
    enum { REFUSED = CUDA_ERROR_INVALID_VALUE, FULL = CUDA_ERROR_OUT_OF_MEMORY, EMPTY = REFUSED };
"""

LINKED = "#define CALL(name) name"
OPENED = """
    #define TEXT(name) #name
    #define CALL(name) ((typeof(name)*)dlsym(dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL), TEXT(name)))
"""
ASKED = """
    void* ask(const char* name) {
      typeof(cuGetProcAddress)* get = dlsym(dlopen(LIBRARY, RTLD_NOW), "cuGetProcAddress_v2");
      void* function;
      OK(get(name, &function, CUDA_VERSION, CU_GET_PROC_ADDRESS_DEFAULT, 0));
      return function;
    }
    #define CALL(name) ((typeof(name)*)ask(#name))
"""

ROUTES = {
    "ascend-acl": ("open", LINKED, ACL, ""),
    "ascend-acl-dlsym": ("symbolic", OPENED, ACL, "libascendcl.so"),
    "ascend-acl-old": ("old", OPENED, ACL, "libascendcl.so"),
    "ascend-rt": ("symbolic", LINKED, RT, ""),
    "ascend-rt-dlsym": ("open", OPENED, RT, "libruntime.so"),
    "ascend-hal": ("open", LINKED, HAL, ""),
    "ascend-hal-dlsym": ("symbolic", OPENED, HAL, "libascend_hal.so"),
    "cuda-runtime": (None, LINKED, CUDART, ""),
    "cuda-runtime-static": ("static", LINKED, CUDART, ""),
    "cuda-runtime-dlsym": (None, OPENED, CUDART, "libcudart.so.13"),
    "cuda-driver": (None, LINKED, DRIVER, ""),
    "cuda-driver-dlsym": (None, OPENED, DRIVER, "libcuda.so.1"),
    "cuda-driver-getproc": (None, ASKED, DRIVER, "libcuda.so.1"),
}
