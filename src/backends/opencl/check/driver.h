#pragma once

#include "backends/device/check/interceptor.h"

namespace accelscope::opencl {

using device::Status;
using device::Word;

/// No hook lies below the loader, and the program's callbacks, which may run inside, must be seen.
template <class... Parameters>
using OwnCall = device::BasicOwnCall<false, Parameters...>;

inline constexpr Status invalid_value = -30;
inline constexpr Status invalid_object = -38;

/// The functions of OpenCL that the checks call.
struct DriverFunctions {
  using GetInfo = OwnCall<Word, unsigned, Word, void*, Word*>;

  const void* library;

  GetInfo kernel_info{library, "clGetKernelInfo"};
  GetInfo image_info{library, "clGetImageInfo"};
  GetInfo queue_info{library, "clGetCommandQueueInfo"};
  OwnCall<Word> finish{library, "clFinish"};
  OwnCall<Word> release{library, "clReleaseMemObject"};
  OwnCall<Word> retain_context{library, "clRetainContext"};
  OwnCall<Word> release_context{library, "clReleaseContext"};
  OwnCall<Word, Word, unsigned, Word, Word, void*, unsigned, Word, Word> read{
      library, "clEnqueueReadBuffer"};
  OwnCall<Word, Word, unsigned, Word, Word, const void*, unsigned, Word, Word> write{
      library, "clEnqueueWriteBuffer"};
  OwnCall<Word, unsigned, void*, const void*, Word, unsigned, Word, Word> copy_shared{
      library, "clEnqueueSVMMemcpy"};
  void* create_view = device::services().find(library, "clCreateSubBuffer");
};

/// Buffers, through one of the program's queues.
class BufferBytes final : public check::DeviceBytes {
 public:
  BufferBytes(const DriverFunctions& functions, Word queue)
      : functions_(functions), queue_(queue) {}

  bool read(Word buffer, Word offset, std::span<std::byte> to) override {
    return functions_.read(queue_, buffer, 1, offset, to.size(), to.data(), 0, 0, 0) == 0;
  }

  bool write(Word buffer, Word offset, std::span<const std::byte> from) override {
    return functions_.write(queue_, buffer, 1, offset, from.size(), from.data(), 0, 0, 0) == 0;
  }

 private:
  const DriverFunctions& functions_;
  Word queue_;
};

/// Shared virtual memory. Without a queue none can be read, so it is verified only at launches.
class SharedDriver final : public check::Driver {
 public:
  SharedDriver(const DriverFunctions& functions, Word context, Word queue = 0)
      : functions_(functions), context_(context), queue_(queue) {}

  bool read(Word base, Word offset, std::span<std::byte> to) override {
    return copy(to.data(), reinterpret_cast<const void*>(base + offset), to.size());
  }

  bool write(Word base, Word offset, std::span<const std::byte> from) override {
    return copy(reinterpret_cast<void*>(base + offset), from.data(), from.size());
  }

  Word context() override { return context_; }
  std::int32_t device() override { return 0; }
  Location locate(Address /*address*/) override { return Location::host; }
  bool is_capturing(Word /*stream*/) override { return false; }
  bool settle() override { return queue_ == 0 || functions_.finish(queue_) == 0; }
  int exchange_capture_mode(int mode) override { return mode; }

  Wait wait_for(Word queue) override {
    const Status status = functions_.finish(queue);
    return {status == 0 ? Wait::End::done : Wait::End::failed, status};
  }

 private:
  bool copy(void* to, const void* from, Word bytes) {
    return queue_ != 0 && functions_.copy_shared(queue_, 1, to, from, bytes, 0, 0, 0) == 0;
  }

  const DriverFunctions& functions_;
  Word context_;
  Word queue_;
};

}  // namespace accelscope::opencl
