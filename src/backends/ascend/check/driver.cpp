#include "backends/ascend/check/driver.h"

namespace accelscope::ascend {

bool Driver::read(Word base, Word offset, std::span<std::byte> to) {
  constexpr int device_to_host = 2;
  return functions_.copy(to.data(), to.size(), reinterpret_cast<const void*>(base + offset),
                         to.size(), device_to_host) == 0;
}

bool Driver::write(Word base, Word offset, std::span<const std::byte> from) {
  constexpr int host_to_device = 1;
  return functions_.copy(reinterpret_cast<void*>(base + offset), from.size(), from.data(),
                         from.size(), host_to_device) == 0;
}

Driver::Location Driver::locate(Address address) {
  constexpr std::uint32_t device_memory = 0x10;
  constexpr std::uint32_t media_memory = 0x20;
  std::array<std::uint32_t, 32> attributes{};
  if (functions_.attributes(address, attributes.data()) != 0) return Location::unknown;
  const bool on_device = attributes[0] == device_memory || attributes[0] == media_memory;
  return on_device ? Location::device : Location::host;
}

bool Driver::is_capturing(Word stream) {
  int state = 0;
  Word model = 0;
  return functions_.capture_info(stream, &state, &model) == 0 && state != 0;
}

Driver::Wait Driver::wait_for(Word stream) {
  constexpr Status timed_out = 507'046;
  const Status status =
      functions_.wait_for_stream
          ? functions_.wait_for_stream(stream, static_cast<std::int32_t>(patience.count()))
          : functions_.synchronize_stream(stream);
  if (status == timed_out) return {Wait::End::late};
  return {status == 0 ? Wait::End::done : Wait::End::failed, status};
}

bool Driver::settle() {
  std::int32_t device = 0;
  return (settles_ ? functions_.synchronize_device() : functions_.get_device(&device)) == 0;
}

int Driver::exchange_capture_mode(int mode) {
  functions_.exchange_capture_mode(&mode);
  return mode;
}

}  // namespace accelscope::ascend
