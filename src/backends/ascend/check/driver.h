#pragma once

#include "backends/device/check/interceptor.h"

namespace accelscope::ascend {

using device::OwnCall;
using device::Status;
using device::Word;

/// The functions of Huawei's libraries that the checks call.
struct DriverFunctions {
  const void* library;

  OwnCall<std::int32_t*> get_device{library, "rtGetDevice"};
  OwnCall<void*, Word, const void*, Word, int> copy{library, "rtMemcpy"};
  OwnCall<Word> synchronize_stream{library, "rtStreamSynchronize"};
  OwnCall<Word, std::int32_t> wait_for_stream{library, "aclrtSynchronizeStreamWithTimeout"};
  OwnCall<> synchronize_device{library, "rtDeviceSynchronize"};
  OwnCall<Address, void*> attributes{library, "drvMemGetAttribute"};
  OwnCall<Word, int*, Word*> capture_info{library, "rtStreamGetCaptureInfo"};
  OwnCall<int*> exchange_capture_mode{library, "aclmdlRICaptureThreadExchangeMode"};
  OwnCall<char*, std::uint32_t> chip_name{library, "rtGetSocVersion"};
  OwnCall<Address*> overflow_buffer{library, "rtCtxGetOverflowAddr"};
  OwnCall<Address*> acl_overflow_buffer{library, "aclrtCtxGetFloatOverflowAddr"};
  OwnCall<Word, Word, Word, std::uint32_t, Address*, std::uint32_t*> code_start{
      library, "rtKernelGetAddrAndPrefCnt"};
  OwnCall<Word, Address*, Address*> function_start{library, "aclrtGetFunctionAddr"};
  OwnCall<Word, std::uint32_t, char*> function_name{library, "aclrtGetFunctionName"};
};

class Driver final : public check::Driver {
 public:
  /// Ascend's plain free waits for nothing, so for that `settles` is false.
  explicit Driver(const DriverFunctions& functions, bool settles = true)
      : functions_(functions), settles_(settles) {}

  bool read(Word base, Word offset, std::span<std::byte> to) override;
  bool write(Word base, Word offset, std::span<const std::byte> from) override;
  Word context() override { return device(); }
  std::int32_t device() override { return device::services().ascend_device(); }
  Location locate(Address address) override;
  bool is_capturing(Word stream) override;
  Wait wait_for(Word stream) override;
  bool settle() override;
  int exchange_capture_mode(int mode) override;

 private:
  const DriverFunctions& functions_;
  bool settles_;
};

}  // namespace accelscope::ascend
