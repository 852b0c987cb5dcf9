/* What the runtime lacks. Each use of it is an error that names the feature. */
#ifndef ACCELSCOPE_CUDA_UNSUPPORTED_H
#define ACCELSCOPE_CUDA_UNSUPPORTED_H

#include <driver_types.h>

#define ACCELSCOPE_NO_TYPE(name) \
  typedef unsigned long long name ACCELSCOPE_UNSUPPORTED(ACCELSCOPE_FEATURE);
#ifdef __cplusplus
#define ACCELSCOPE_NO_FUNCTION(name)                                     \
  extern "C++" template <class Result = cudaError_t, class... Arguments> \
  __host__ __device__ Result name(Arguments...) ACCELSCOPE_UNSUPPORTED(ACCELSCOPE_FEATURE);
#else
#define ACCELSCOPE_NO_FUNCTION(name) cudaError_t name() ACCELSCOPE_UNSUPPORTED(ACCELSCOPE_FEATURE);
#endif

#define ACCELSCOPE_FEATURE "textures"
ACCELSCOPE_NO_TYPE(cudaTextureObject_t)
ACCELSCOPE_NO_TYPE(cudaTextureDesc)
ACCELSCOPE_NO_TYPE(cudaResourceDesc)
ACCELSCOPE_NO_TYPE(cudaResourceViewDesc)
ACCELSCOPE_NO_TYPE(cudaChannelFormatDesc)
ACCELSCOPE_NO_TYPE(cudaArray_t)
ACCELSCOPE_NO_TYPE(cudaMipmappedArray_t)
ACCELSCOPE_NO_TYPE(textureReference)
ACCELSCOPE_NO_FUNCTION(cudaCreateTextureObject)
ACCELSCOPE_NO_FUNCTION(cudaDestroyTextureObject)
ACCELSCOPE_NO_FUNCTION(cudaCreateChannelDesc)
ACCELSCOPE_NO_FUNCTION(cudaBindTexture)
ACCELSCOPE_NO_FUNCTION(cudaBindTexture2D)
ACCELSCOPE_NO_FUNCTION(cudaBindTextureToArray)
ACCELSCOPE_NO_FUNCTION(cudaUnbindTexture)
ACCELSCOPE_NO_FUNCTION(cudaMallocArray)
ACCELSCOPE_NO_FUNCTION(cudaMalloc3DArray)
ACCELSCOPE_NO_FUNCTION(cudaMallocMipmappedArray)
ACCELSCOPE_NO_FUNCTION(cudaFreeArray)
ACCELSCOPE_NO_FUNCTION(cudaMemcpyToArray)
ACCELSCOPE_NO_FUNCTION(cudaMemcpy2DToArray)
ACCELSCOPE_NO_FUNCTION(cudaMemcpy2DFromArray)
ACCELSCOPE_NO_FUNCTION(tex1D)
ACCELSCOPE_NO_FUNCTION(tex1Dfetch)
ACCELSCOPE_NO_FUNCTION(tex2D)
ACCELSCOPE_NO_FUNCTION(tex3D)
ACCELSCOPE_NO_FUNCTION(tex1DLayered)
ACCELSCOPE_NO_FUNCTION(tex2DLayered)
ACCELSCOPE_NO_FUNCTION(tex2DLod)
ACCELSCOPE_NO_FUNCTION(tex2Dgather)
ACCELSCOPE_NO_FUNCTION(texCubemap)
#undef ACCELSCOPE_FEATURE

#define ACCELSCOPE_FEATURE "surfaces"
ACCELSCOPE_NO_TYPE(cudaSurfaceObject_t)
ACCELSCOPE_NO_FUNCTION(cudaCreateSurfaceObject)
ACCELSCOPE_NO_FUNCTION(cudaDestroySurfaceObject)
ACCELSCOPE_NO_FUNCTION(surf1Dread)
ACCELSCOPE_NO_FUNCTION(surf1Dwrite)
ACCELSCOPE_NO_FUNCTION(surf2Dread)
ACCELSCOPE_NO_FUNCTION(surf2Dwrite)
ACCELSCOPE_NO_FUNCTION(surf3Dread)
ACCELSCOPE_NO_FUNCTION(surf3Dwrite)
#undef ACCELSCOPE_FEATURE

#define ACCELSCOPE_FEATURE "CUDA graphs"
ACCELSCOPE_NO_TYPE(cudaGraph_t)
ACCELSCOPE_NO_TYPE(cudaGraphExec_t)
ACCELSCOPE_NO_TYPE(cudaGraphNode_t)
ACCELSCOPE_NO_TYPE(cudaKernelNodeParams)
ACCELSCOPE_NO_TYPE(cudaStreamCaptureStatus)
ACCELSCOPE_NO_FUNCTION(cudaGraphCreate)
ACCELSCOPE_NO_FUNCTION(cudaGraphInstantiate)
ACCELSCOPE_NO_FUNCTION(cudaGraphLaunch)
ACCELSCOPE_NO_FUNCTION(cudaGraphDestroy)
ACCELSCOPE_NO_FUNCTION(cudaStreamBeginCapture)
ACCELSCOPE_NO_FUNCTION(cudaStreamEndCapture)
ACCELSCOPE_NO_FUNCTION(cudaStreamIsCapturing)
#undef ACCELSCOPE_FEATURE

#define ACCELSCOPE_FEATURE "explicit memory pools"
ACCELSCOPE_NO_TYPE(cudaMemPool_t)
ACCELSCOPE_NO_TYPE(cudaMemPoolProps)
ACCELSCOPE_NO_FUNCTION(cudaDeviceGetDefaultMemPool)
ACCELSCOPE_NO_FUNCTION(cudaMemPoolCreate)
ACCELSCOPE_NO_FUNCTION(cudaMemPoolSetAttribute)
ACCELSCOPE_NO_FUNCTION(cudaMallocFromPoolAsync)
#undef ACCELSCOPE_FEATURE

#define ACCELSCOPE_FEATURE "sharing between processes"
ACCELSCOPE_NO_TYPE(cudaIpcMemHandle_t)
ACCELSCOPE_NO_TYPE(cudaIpcEventHandle_t)
ACCELSCOPE_NO_TYPE(cudaExternalMemory_t)
ACCELSCOPE_NO_TYPE(cudaExternalSemaphore_t)
ACCELSCOPE_NO_FUNCTION(cudaIpcGetMemHandle)
ACCELSCOPE_NO_FUNCTION(cudaIpcOpenMemHandle)
ACCELSCOPE_NO_FUNCTION(cudaIpcGetEventHandle)
#undef ACCELSCOPE_FEATURE

#define ACCELSCOPE_FEATURE "graphics interoperability"
ACCELSCOPE_NO_TYPE(cudaGraphicsResource_t)
ACCELSCOPE_NO_FUNCTION(cudaGraphicsMapResources)
ACCELSCOPE_NO_FUNCTION(cudaGraphicsUnmapResources)
#undef ACCELSCOPE_FEATURE

#define ACCELSCOPE_FEATURE "launch and stream attributes"
ACCELSCOPE_NO_TYPE(cudaLaunchConfig_t)
ACCELSCOPE_NO_TYPE(cudaLaunchAttribute)
ACCELSCOPE_NO_TYPE(cudaStreamAttrValue)
ACCELSCOPE_NO_TYPE(cudaAccessPolicyWindow)
ACCELSCOPE_NO_FUNCTION(cudaLaunchKernelEx)
ACCELSCOPE_NO_FUNCTION(cudaStreamSetAttribute)
ACCELSCOPE_NO_FUNCTION(cudaGridDependencySynchronize)
ACCELSCOPE_NO_FUNCTION(cudaTriggerProgrammaticLaunchCompletion)
#undef ACCELSCOPE_FEATURE

#define ACCELSCOPE_FEATURE "queries and conversions of address spaces"
ACCELSCOPE_NO_FUNCTION(__isGlobal)
ACCELSCOPE_NO_FUNCTION(__isShared)
ACCELSCOPE_NO_FUNCTION(__isConstant)
ACCELSCOPE_NO_FUNCTION(__isLocal)
ACCELSCOPE_NO_FUNCTION(__cvta_generic_to_shared)
ACCELSCOPE_NO_FUNCTION(__cvta_generic_to_global)
ACCELSCOPE_NO_FUNCTION(__cvta_shared_to_generic)
#undef ACCELSCOPE_FEATURE

#endif
