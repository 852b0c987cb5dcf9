#include <string_view>

#include "kernel/cuda/context.h"
#include "kernel/executor/device.h"

using namespace accelscope::kernel;
using namespace accelscope::kernel::cuda;

namespace {

using Side = CopyEnd::Side;

/// With unified addressing the runtime goes by the pointers. It holds a program to the direction
/// only in that the device's end must be memory that the device can reach.
cudaError_t copy(std::string_view call, CopyEnd to, CopyEnd from, Extent extent,
                 cudaMemcpyKind kind) {
  if (kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  if (extent.bytes == 0 || extent.rows == 0) return cudaSuccess;
  if (extent.bytes > to.pitch || extent.bytes > from.pitch) return cudaErrorInvalidPitchValue;
  if (kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice) to.side = Side::device;
  if (kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice) from.side = Side::device;
  return valid_if(process_device().copy(call, to, from, extent));
}

cudaError_t copy(std::string_view call, void* to, const void* from, std::size_t bytes,
                 cudaMemcpyKind kind) {
  return copy(call, {.address = to, .pitch = bytes}, {.address = from, .pitch = bytes},
              {.bytes = bytes}, kind);
}

CopyEnd slice_of(const cudaPitchedPtr& memory, cudaPos corner, std::size_t z) {
  const std::size_t row = ((corner.z + z) * memory.ysize) + corner.y;
  return {.address = static_cast<char*>(memory.ptr) + (row * memory.pitch) + corner.x,
          .pitch = memory.pitch};
}

cudaError_t copy_slices(std::string_view call, const cudaMemcpy3DParms* box) {
  if (box == nullptr || box->srcArray != nullptr || box->dstArray != nullptr)
    return cudaErrorInvalidValue;
  cudaError_t error = cudaSuccess;
  for (std::size_t z = 0; z < box->extent.depth && error == cudaSuccess; ++z) {
    error = copy(call, slice_of(box->dstPtr, box->dstPos, z), slice_of(box->srcPtr, box->srcPos, z),
                 {.bytes = box->extent.width, .rows = box->extent.height}, box->kind);
  }
  return error;
}

cudaError_t fill(std::string_view call, CopyEnd to, int value, Extent extent) {
  if (extent.bytes == 0 || extent.rows == 0) return cudaSuccess;
  if (extent.rows > 1 && extent.bytes > to.pitch) return cudaErrorInvalidValue;
  to.side = Side::device;
  return valid_if(process_device().fill(call, to, static_cast<std::byte>(value), extent));
}

cudaError_t fill_slices(std::string_view call, const cudaPitchedPtr& to, int value,
                        cudaExtent extent) {
  cudaError_t error = cudaSuccess;
  for (std::size_t z = 0; z < extent.depth && error == cudaSuccess; ++z) {
    error = fill(call, slice_of(to, {}, z), value, {.bytes = extent.width, .rows = extent.height});
  }
  return error;
}

template <class Use>
cudaError_t on_symbol(cudaStream_t stream, const void* symbol, Use use) {
  return on_stream(stream, [&] {
    const auto variable = process_device().variable(symbol);
    return variable ? use(*variable) : cudaErrorInvalidSymbol;
  });
}

cudaError_t to_symbol(std::string_view call, const void* symbol, const void* from,
                      std::size_t bytes, std::size_t offset, cudaMemcpyKind kind,
                      cudaStream_t stream) {
  return on_symbol(stream, symbol, [&](const AllocationInfo& variable) {
    if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost)
      return cudaErrorInvalidMemcpyDirection;
    if (offset > variable.bytes) return cudaErrorInvalidValue;
    return copy(call, {static_cast<char*>(variable.base) + offset, Side::device, bytes},
                {.address = from, .pitch = bytes}, {.bytes = bytes}, kind);
  });
}

cudaError_t from_symbol(std::string_view call, void* to, const void* symbol, std::size_t bytes,
                        std::size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return on_symbol(stream, symbol, [&](const AllocationInfo& variable) {
    if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice)
      return cudaErrorInvalidMemcpyDirection;
    if (offset > variable.bytes) return cudaErrorInvalidValue;
    return copy(call, {.address = to, .pitch = bytes},
                {static_cast<char*>(variable.base) + offset, Side::device, bytes}, {.bytes = bytes},
                kind);
  });
}

}  // namespace

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return on_device([&] { return copy("cudaMemcpy", to, from, bytes, kind); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return on_stream(stream, [&] { return copy("cudaMemcpyAsync", to, from, bytes, kind); });
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                           size_t bytes) {
  return cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, nullptr);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t bytes, cudaStream_t stream) {
  return on_stream(stream, [&] {
    if (to_device != 0 || from_device != 0) return cudaErrorInvalidDevice;
    return copy("cudaMemcpyPeer", to, from, bytes, cudaMemcpyDeviceToDevice);
  });
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return on_device([&] {
    return copy("cudaMemcpy2D", {.address = to, .pitch = to_pitch},
                {.address = from, .pitch = from_pitch}, {.bytes = width, .rows = height}, kind);
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return on_stream(stream, [&] {
    return copy("cudaMemcpy2DAsync", {.address = to, .pitch = to_pitch},
                {.address = from, .pitch = from_pitch}, {.bytes = width, .rows = height}, kind);
  });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* box) {
  return on_device([&] { return copy_slices("cudaMemcpy3D", box); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* box, cudaStream_t stream) {
  return on_stream(stream, [&] { return copy_slices("cudaMemcpy3DAsync", box); });
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return on_device([&] { return fill("cudaMemset", {.address = to}, value, {.bytes = bytes}); });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return on_stream(
      stream, [&] { return fill("cudaMemsetAsync", {.address = to}, value, {.bytes = bytes}); });
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return on_device([&] {
    return fill("cudaMemset2D", {.address = to, .pitch = pitch}, value,
                {.bytes = width, .rows = height});
  });
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return on_stream(stream, [&] {
    return fill("cudaMemset2DAsync", {.address = to, .pitch = pitch}, value,
                {.bytes = width, .rows = height});
  });
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return on_device([&] { return fill_slices("cudaMemset3D", to, value, extent); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return on_stream(stream, [&] { return fill_slices("cudaMemset3DAsync", to, value, extent); });
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return on_symbol(nullptr, symbol,
                   [&](const AllocationInfo& variable) { return answer(address, variable.base); });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return on_symbol(nullptr, symbol,
                   [&](const AllocationInfo& variable) { return answer(bytes, variable.bytes); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return to_symbol("cudaMemcpyToSymbol", symbol, from, bytes, offset, kind, nullptr);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return to_symbol("cudaMemcpyToSymbolAsync", symbol, from, bytes, offset, kind, stream);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return from_symbol("cudaMemcpyFromSymbol", to, symbol, bytes, offset, kind, nullptr);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return from_symbol("cudaMemcpyFromSymbolAsync", to, symbol, bytes, offset, kind, stream);
}
