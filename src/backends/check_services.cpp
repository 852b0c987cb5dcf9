#include <utility>

#include "backends/ascend/ascend.h"
#include "backends/ascend/kernel_binary.h"
#include "backends/device/checker.h"

namespace accelscope::device {
namespace {

void* find(const void* neighbour, const char* name) {
  const auto object = record::LoadedObject::containing(record::address_of(neighbour));
  void* function = object ? object->symbol(name) : nullptr;
  return function != nullptr ? function : record::next_symbol(name);
}

bool hide_calls(bool hidden) { return std::exchange(descent.hidden, hidden); }

}  // namespace

constinit const CheckServices check_services{find, hide_calls, ascend::current_device,
                                             ascend::driver_device, ascend::kernel_name};

}  // namespace accelscope::device
