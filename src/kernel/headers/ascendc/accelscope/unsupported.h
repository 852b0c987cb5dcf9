// The parts of Ascend C that we lack. A use of one fails to compile, and says which it is.
#pragma once

#include <accelscope_device.h>

struct __Any {
  template <class... T>
  constexpr __Any(const T&...) {}
};

// They take any arguments, yet lose to a function of the program's that has the same name.
#define __OVERLOAD(name, ...)                                                                  \
  template <__VA_ARGS__>                                                                       \
  ACCELSCOPE_UNSUPPORTED(__FEATURE)                                                            \
  ACCELSCOPE_DEVICE int name(__Any = 0, __Any = 0, __Any = 0, __Any = 0, __Any = 0, __Any = 0, \
                             __Any = 0, __Any = 0);
#define __CALL(name)                     \
  __OVERLOAD(name, class...)             \
  __OVERLOAD(name, auto, auto...)        \
  __OVERLOAD(name, class, auto, auto...) \
  __OVERLOAD(name, class, class, auto, auto...)
#define __TYPE(name) \
  struct ACCELSCOPE_UNSUPPORTED(__FEATURE) name {};
#define __TEMPLATE(name) \
  template <class...>    \
  __TYPE(name)

// clang-format off
namespace AscendC {

#define __FEATURE "matrix instructions"
__CALL(Mmad) __CALL(MmadWithSparse) __CALL(LoadData) __CALL(LoadDataWithTranspose)
__CALL(LoadDataWithSparse) __CALL(Fixpipe) __CALL(SetFixpipeNz2ndFlag) __CALL(SetFixPipeConfig)
__CALL(SetFixpipePreQuantFlag) __CALL(InitConstValue) __CALL(SetFmatrix) __CALL(SetLoadDataRepeat)
__CALL(SetLoadDataBoundary) __CALL(SetLoadDataPaddingValue) __CALL(SetHF32Mode)
__CALL(BroadCastVecToMM) __CALL(Gemm) __CALL(Conv2D) __TYPE(MmadParams) __TYPE(LoadData2DParams)
__TYPE(LoadData2dParams) __TYPE(LoadData2DParamsV2) __TYPE(LoadData2dTransposeParams)
__TYPE(FixpipeParamsV220)
#undef __FEATURE

#define __FEATURE "the Matmul library"
__TEMPLATE(Matmul) __TEMPLATE(MatmulImpl) __TEMPLATE(MatmulType)
#undef __FEATURE

#define __FEATURE "copies that change the layout"
__TYPE(Nd2NzParams) __TYPE(Nz2NdParamsFull) __TYPE(Dn2NzParams) __TYPE(SliceInfo)
__TYPE(TransposeType)
__TYPE(DataCopyEnhancedParams) __TYPE(LoopModeParams) __TYPE(TransposeParamsExt)
__TYPE(TransDataTo5HDParams) __CALL(TransDataTo5HD) __TEMPLATE(NdDmaParams)
__TEMPLATE(NdDmaLoopInfo)
#undef __FEATURE

#define __FEATURE "sorting"
__CALL(Sort) __CALL(Sort32) __CALL(MrgSort) __CALL(MrgSort4) __TEMPLATE(MrgSortSrcList)
__CALL(RpSort16) __CALL(ProposalConcat) __CALL(ProposalExtract) __CALL(Concat) __CALL(Extract)
__CALL(TopK) __TYPE(MrgSort4Info)
#undef __FEATURE

#define __FEATURE "the high-level libraries"
__CALL(Tanh) __CALL(Sigmoid) __CALL(Gelu) __CALL(FasterGelu) __CALL(Silu) __CALL(Swish)
__CALL(SwiGLU) __CALL(GeGLU) __CALL(ReGlu) __CALL(SoftMax) __CALL(SimpleSoftMax)
__CALL(SoftmaxFlashV2) __CALL(SoftmaxGrad) __CALL(LogSoftMax) __CALL(LayerNorm) __CALL(RmsNorm)
__CALL(BatchNorm) __CALL(DeepNorm) __CALL(GroupNorm) __CALL(Sin) __CALL(Cos) __CALL(Tan)
__CALL(Asin) __CALL(Acos) __CALL(Atan) __CALL(Sinh) __CALL(Cosh) __CALL(Asinh) __CALL(Acosh)
__CALL(Atanh) __CALL(Erf) __CALL(Erfc) __CALL(Power) __CALL(Log) __CALL(Log2) __CALL(Log10)
__CALL(Floor) __CALL(Round) __CALL(Trunc) __CALL(Frac) __CALL(Fmod) __CALL(Sign) __CALL(Xor)
__CALL(Lgamma) __CALL(Digamma) __CALL(ClampMax) __CALL(ClampMin) __CALL(CumSum) __CALL(Sum)
__CALL(Mean) __CALL(BroadCast) __CALL(Broadcast) __CALL(Pad) __CALL(UnPad) __CALL(Arange)
__CALL(ArithProgression) __CALL(DropOut) __CALL(SelectWithBytesMask) __CALL(AscendQuant)
__CALL(AscendDequant) __CALL(AscendAntiQuant) __TEMPLATE(Hccl) __TYPE(SumParams) __CALL(GetSumMaxMinTmpSize)
__TYPE(MeanParams)
__TYPE(PadParams) __TYPE(UnPadParams)
#undef __FEATURE

#define __FEATURE "this vector instruction"
__CALL(Scatter) __CALL(CastDeq) __CALL(CastDequant) __CALL(AddDeqRelu) __CALL(BilinearInterpolation)
__CALL(VectorPadding)
#undef __FEATURE

#define __FEATURE "the instructions of Ascend 950"
__CALL(Subs) __CALL(Divs) __CALL(Ands) __CALL(Ors) __CALL(Neg) __CALL(Prelu) __CALL(Mull)
__CALL(MulsCast) __CALL(AbsSub) __CALL(ExpSub) __CALL(Truncate) __CALL(Interleave)
__CALL(DeInterleave) __CALL(AtomicAdd) __CALL(AtomicMax) __CALL(AtomicMin) __CALL(AtomicCas)
__CALL(AtomicExch) __CALL(AllocMutexID) __CALL(ReleaseMutexID) __CALL(GetVecLen)
__CALL(GetUBSizeInBytes) __CALL(GetRuntimeUBSize)
#undef __FEATURE

#define __FEATURE "this way to synchronise cores"
__CALL(CrossCoreSetFlag) __CALL(CrossCoreWaitFlag) __CALL(GroupBarrier) __TYPE(PipeMode)

__CALL(InitDetermineComputeWorkspace) __CALL(WaitPreBlock) __CALL(NotifyNextBlock)
__CALL(SetNextTaskStart) __CALL(WaitPreTaskEnd)
#undef __FEATURE

#define __FEATURE "control registers"
__CALL(SetCtrlSpr) __CALL(GetCtrlSpr) __CALL(ResetCtrlSpr)
#undef __FEATURE

#define __FEATURE "the operator framework"
__CALL(GetSysWorkSpacePtr) __CALL(SetSysWorkspace)
#undef __FEATURE

#define __FEATURE "shapes of tensors"
__TYPE(ShapeInfo) __TEMPLATE(TensorDesc)
#undef __FEATURE

#define __FEATURE "register-based vector functions"
__TYPE(Reg) __TYPE(MicroAPI)
#undef __FEATURE

#define __FEATURE "SIMT functions"
__TYPE(Simt)
#undef __FEATURE

}  // namespace AscendC

// clang-format on

ACCELSCOPE_UNSUPPORTED("tiling keys") ACCELSCOPE_DEVICE bool __accelscope_tiling_key(uint64_t);
#define TILING_KEY_IS(key) __accelscope_tiling_key(key)
#define EXTERN_IMPL_BUFPOOL(...) \
  static_assert(false, "accelscope cc does not support pools of a program's own making")

#undef __OVERLOAD
#undef __CALL
#undef __TYPE
#undef __TEMPLATE
