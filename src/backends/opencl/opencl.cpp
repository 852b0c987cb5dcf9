#include "backends/opencl/opencl.h"

#include "backends/device/pools.h"
#include "backends/device/process_cache.h"

namespace accelscope::opencl {
namespace {

using GetInfo = Status(Word object, unsigned property, Word room, void* out, Word* needed);
using Handles = std::array<Word, 128>;

constexpr Status invalid_operation = -59;

/// The last is what a size beyond the device's largest allocation gets.
bool is_out_of_memory(Status status) {
  return status == -4 || status == -5 || status == -6 || status == -61;
}

trace::Outcome outcome_of_free(Status status) {
  return status == 0 ? trace::Outcome::vouched : trace::Outcome::refused;
}

std::int32_t count_devices_before(const Call& call, Word device) {
  constexpr Word any_type = 0xffff'ffff;
  auto* get_platforms = call.sibling<Status(unsigned, Word*, unsigned*)>("clGetPlatformIDs");
  auto* get_devices =
      call.sibling<Status(Word, Word, unsigned, Word*, unsigned*)>("clGetDeviceIDs");
  Handles platforms{};
  if (get_platforms == nullptr || get_devices == nullptr ||
      get_platforms(platforms.size(), platforms.data(), nullptr) != 0)
    return 0;
  std::int32_t before = 0;
  for (const Word platform : platforms) {
    Handles devices{};
    if (platform == 0 ||
        get_devices(platform, any_type, devices.size(), devices.data(), nullptr) != 0)
      continue;
    for (const Word each : devices) {
      if (each == device) return before;
      before += each != 0 ? 1 : 0;
    }
  }
  return 0;
}

std::int32_t number_of(const Call& call, Word device) {
  constexpr unsigned parent_device = 0x1042;
  static constinit device::ProcessCache<std::int32_t> numbers;
  if (device == 0) return 0;
  // A sub-device's handle may be reused for another, but a whole device's never is.
  while (const Word parent = ask(call, "clGetDeviceInfo", device, parent_device)) device = parent;
  return numbers.get(device, 0, [&] { return count_devices_before(call, device); });
}

}  // namespace

constinit const device::Library loader{"opencl", "clCreateBuffer", invalid_operation,
                                       is_out_of_memory, outcome_of_free};

Word ask(const Call& call, const char* query, Word object, unsigned property) {
  auto* get_info = call.sibling<GetInfo>(query);
  Word value = 0;
  return get_info != nullptr && get_info(object, property, sizeof value, &value, nullptr) == 0
             ? value
             : 0;
}

std::int32_t device_of_context(const Call& call, Word context) {
  constexpr unsigned context_devices = 0x1081;
  auto* get_info = call.sibling<GetInfo>("clGetContextInfo");
  Handles devices;
  const bool known = get_info != nullptr && get_info(context, context_devices, sizeof devices,
                                                     devices.data(), nullptr) == 0;
  return known ? number_of(call, devices[0]) : 0;
}

std::int32_t device_of_queue(const Call& call, Word queue) {
  constexpr unsigned queue_device = 0x1091;
  return number_of(call, ask(call, "clGetCommandQueueInfo", queue, queue_device));
}

PoolId pool_on(std::int32_t device) {
  return device::pool({.name = "opencl", .family = "opencl"}, device);
}

}  // namespace accelscope::opencl
