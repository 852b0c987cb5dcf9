/* The device's attributes: name, code, and the member of cudaDeviceProp that has the value. */
#ifndef ACCELSCOPE_CUDA_ATTRIBUTES_H
#define ACCELSCOPE_CUDA_ATTRIBUTES_H

/* clang-format off */
#define ACCELSCOPE_CUDA_ATTRIBUTES(row) \
  row(cudaDevAttrMaxThreadsPerBlock, 1, maxThreadsPerBlock) \
  row(cudaDevAttrMaxBlockDimX, 2, maxThreadsDim[0]) \
  row(cudaDevAttrMaxBlockDimY, 3, maxThreadsDim[1]) \
  row(cudaDevAttrMaxBlockDimZ, 4, maxThreadsDim[2]) \
  row(cudaDevAttrMaxGridDimX, 5, maxGridSize[0]) \
  row(cudaDevAttrMaxGridDimY, 6, maxGridSize[1]) \
  row(cudaDevAttrMaxGridDimZ, 7, maxGridSize[2]) \
  row(cudaDevAttrMaxSharedMemoryPerBlock, 8, sharedMemPerBlock) \
  row(cudaDevAttrTotalConstantMemory, 9, totalConstMem) \
  row(cudaDevAttrWarpSize, 10, warpSize) \
  row(cudaDevAttrMaxPitch, 11, memPitch) \
  row(cudaDevAttrMaxRegistersPerBlock, 12, regsPerBlock) \
  row(cudaDevAttrClockRate, 13, clockRate) \
  row(cudaDevAttrTextureAlignment, 14, textureAlignment) \
  row(cudaDevAttrGpuOverlap, 15, deviceOverlap) \
  row(cudaDevAttrMultiProcessorCount, 16, multiProcessorCount) \
  row(cudaDevAttrKernelExecTimeout, 17, kernelExecTimeoutEnabled) \
  row(cudaDevAttrIntegrated, 18, integrated) \
  row(cudaDevAttrCanMapHostMemory, 19, canMapHostMemory) \
  row(cudaDevAttrComputeMode, 20, computeMode) \
  row(cudaDevAttrConcurrentKernels, 31, concurrentKernels) \
  row(cudaDevAttrEccEnabled, 32, ECCEnabled) \
  row(cudaDevAttrPciBusId, 33, pciBusID) \
  row(cudaDevAttrPciDeviceId, 34, pciDeviceID) \
  row(cudaDevAttrTccDriver, 35, tccDriver) \
  row(cudaDevAttrMemoryClockRate, 36, memoryClockRate) \
  row(cudaDevAttrGlobalMemoryBusWidth, 37, memoryBusWidth) \
  row(cudaDevAttrL2CacheSize, 38, l2CacheSize) \
  row(cudaDevAttrMaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor) \
  row(cudaDevAttrAsyncEngineCount, 40, asyncEngineCount) \
  row(cudaDevAttrUnifiedAddressing, 41, unifiedAddressing) \
  row(cudaDevAttrPciDomainId, 50, pciDomainID) \
  row(cudaDevAttrTexturePitchAlignment, 51, texturePitchAlignment) \
  row(cudaDevAttrComputeCapabilityMajor, 75, major) \
  row(cudaDevAttrComputeCapabilityMinor, 76, minor) \
  row(cudaDevAttrStreamPrioritiesSupported, 78, streamPrioritiesSupported) \
  row(cudaDevAttrGlobalL1CacheSupported, 79, globalL1CacheSupported) \
  row(cudaDevAttrLocalL1CacheSupported, 80, localL1CacheSupported) \
  row(cudaDevAttrMaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor) \
  row(cudaDevAttrMaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor) \
  row(cudaDevAttrManagedMemory, 83, managedMemory) \
  row(cudaDevAttrIsMultiGpuBoard, 84, isMultiGpuBoard) \
  row(cudaDevAttrMultiGpuBoardGroupID, 85, multiGpuBoardGroupID) \
  row(cudaDevAttrHostNativeAtomicSupported, 86, hostNativeAtomicSupported) \
  row(cudaDevAttrSingleToDoublePrecisionPerfRatio, 87, singleToDoublePrecisionPerfRatio) \
  row(cudaDevAttrPageableMemoryAccess, 88, pageableMemoryAccess) \
  row(cudaDevAttrConcurrentManagedAccess, 89, concurrentManagedAccess) \
  row(cudaDevAttrComputePreemptionSupported, 90, computePreemptionSupported) \
  row(cudaDevAttrCanUseHostPointerForRegisteredMem, 91, canUseHostPointerForRegisteredMem) \
  row(cudaDevAttrCooperativeLaunch, 95, cooperativeLaunch) \
  row(cudaDevAttrCooperativeMultiDeviceLaunch, 96, cooperativeMultiDeviceLaunch) \
  row(cudaDevAttrMaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin) \
  row(cudaDevAttrHostRegisterSupported, 99, hostRegisterSupported) \
  row(cudaDevAttrPageableMemoryAccessUsesHostPageTables, 100, pageableMemoryAccessUsesHostPageTables) \
  row(cudaDevAttrDirectManagedMemAccessFromHost, 101, directManagedMemAccessFromHost) \
  row(cudaDevAttrMaxBlocksPerMultiprocessor, 106, maxBlocksPerMultiProcessor) \
  row(cudaDevAttrMaxPersistingL2CacheSize, 108, persistingL2CacheMaxSize) \
  row(cudaDevAttrMaxAccessPolicyWindowSize, 109, accessPolicyMaxWindowSize) \
  row(cudaDevAttrReservedSharedMemoryPerBlock, 111, reservedSharedMemPerBlock) \
  row(cudaDevAttrMemoryPoolsSupported, 115, memoryPoolsSupported) \
  row(cudaDevAttrClusterLaunch, 120, clusterLaunch)
/* clang-format on */

#endif
