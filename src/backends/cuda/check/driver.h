#pragma once

#include "backends/device/check/interceptor.h"

namespace accelscope::cuda {

using device::OwnCall;
using device::Status;
using device::Word;

/// The functions of NVIDIA's driver that the checks call. The runtime's are never used: a failure
/// would show in `cudaGetLastError`.
struct DriverFunctions {
  const void* library;

  OwnCall<Word*> get_context{library, "cuCtxGetCurrent"};
  OwnCall<std::int32_t*> get_device{library, "cuCtxGetDevice"};
  OwnCall<> synchronize_context{library, "cuCtxSynchronize"};
  OwnCall<std::int32_t, unsigned*, int*> primary_state{library, "cuDevicePrimaryCtxGetState"};
  OwnCall<Word*, unsigned> create_stream{library, "cuStreamCreate"};
  OwnCall<Word> query_stream{library, "cuStreamQuery"};
  OwnCall<Word> synchronize_stream{library, "cuStreamSynchronize"};
  OwnCall<Word, int*> is_capturing{library, "cuStreamIsCapturing"};
  OwnCall<int*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
  OwnCall<void*, int, Address> pointer_attribute{library, "cuPointerGetAttribute"};
  OwnCall<void*, Address, Word, Word> copy_out{library, "cuMemcpyDtoHAsync_v2"};
  OwnCall<Address, const void*, Word, Word> copy_in{library, "cuMemcpyHtoDAsync_v2"};
  OwnCall<Address> free{library, "cuMemFree_v2"};
  OwnCall<const char**, Word> function_name{library, "cuFuncGetName"};
  OwnCall<const char**, Word> kernel_name{library, "cuKernelGetName"};
  OwnCall<Word, Word, Word*, Word*> function_parameter{library, "cuFuncGetParamInfo"};
  OwnCall<Word, Word, Word*, Word*> kernel_parameter{library, "cuKernelGetParamInfo"};
};

/// A stream of our own for each context, which never waits for the program's.
class OwnStreams {
 public:
  std::optional<Word> in(Word context, const DriverFunctions& functions);

  /// They may have gone with their contexts, so they are not destroyed.
  void forget();

 private:
  std::mutex mutex_;
  std::map<Word, Word> by_context_;
};

class Driver final : public check::Driver {
 public:
  /// With `freeing_stream`, `settle` waits for that alone, as a stream-ordered free would.
  Driver(const DriverFunctions& functions, OwnStreams& streams,
         std::optional<Word> freeing_stream = std::nullopt)
      : functions_(functions), streams_(streams), freeing_stream_(freeing_stream) {}

  bool read(Word base, Word offset, std::span<std::byte> to) override;
  bool write(Word base, Word offset, std::span<const std::byte> from) override;
  Word context() override;
  std::int32_t device() override;
  Location locate(Address address) override;
  bool is_capturing(Word stream) override;
  Wait wait_for(Word stream) override;
  bool settle() override;
  int exchange_capture_mode(int mode) override;

 private:
  const DriverFunctions& functions_;
  OwnStreams& streams_;
  std::optional<Word> freeing_stream_;
};

}  // namespace accelscope::cuda
