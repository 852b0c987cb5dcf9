#pragma once

#include <chrono>

#include "check/guard.h"

namespace accelscope::check {

using Status = std::int32_t;  ///< A vendor's. 0 is success.

/// What the checks ask of a vendor's library. All is about the calling thread's current context,
/// and none of it is recorded as the program's doing.
class Driver : public DeviceBytes {
 public:
  static constexpr std::chrono::milliseconds patience{10'000};

  enum class Location : std::uint8_t { device, host, unknown };

  struct Wait {
    enum class End : std::uint8_t { done, late, bad_address, misaligned, failed };

    End end = End::done;
    Status status = 0;
  };

  [[nodiscard]] virtual std::uint64_t context() = 0;
  [[nodiscard]] virtual std::int32_t device() = 0;
  [[nodiscard]] virtual Location locate(Address address) = 0;
  [[nodiscard]] virtual bool is_capturing(std::uint64_t stream) = 0;

  /// A kernel may wait for something that the program has yet to do, so this may give up once
  /// its `patience` is over.
  virtual Wait wait_for(std::uint64_t stream) = 0;

  /// Waits for all work, as the vendor's free does. False if memory cannot be read now.
  virtual bool settle() = 0;

  /// Whether this thread may allocate while a graph is captured. Returns what it was.
  virtual int exchange_capture_mode(int mode) = 0;
};

}  // namespace accelscope::check
