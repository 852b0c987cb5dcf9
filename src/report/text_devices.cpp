#include "report/text_devices.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "report/text_sections.h"

namespace accelscope::report {
namespace {

std::string describe(const memory::WorkTotals& work) {
  std::string text;
  const auto add = [&](std::uint64_t count, std::string_view one, std::string_view many,
                       std::uint64_t bytes = 0) {
    if (count == 0) return;
    text += fmt::format("{}{} {}{}", text.empty() ? "" : ", ", format_count(count),
                        count == 1 ? one : many, bytes == 0 ? "" : " of " + format_bytes(bytes));
  };
  add(work.launches, "launch", "launches");
  add(work.copies.count, "copy", "copies", work.copies.bytes);
  add(work.fills.count, "memset", "memsets", work.fills.bytes);
  add(work.host_maps.count, "map", "maps", work.host_maps.bytes);
  add(work.streams_created, "stream", "streams");
  return text;
}

void write_device(Page& page, const memory::DeviceSummary& device, std::size_t most_kernels) {
  const std::string name = pool_label(device.pool, device.device);
  if (const auto& account = device.fullest) {
    page.clipped(
        {{name + " fullest: ", Style::strong},
         {fmt::format("{} of {} at {}: {} recorded, {} unexplained", format_bytes(account->used),
                      format_bytes(account->total), seconds(account->time),
                      format_bytes(account->recorded), format_bytes(account->unexplained()))}});
  }
  if (const std::string work = describe(device.work); !work.empty()) {
    page.clipped({{name + " work: ", Style::strong}, {work}});
  }
  for (std::size_t rank = 0; rank < std::min(most_kernels, device.kernels.size()); ++rank) {
    const auto& [kernel, launches] = device.kernels[rank];
    page.clipped({{fmt::format("{:>12}  {}", format_count(launches),
                               kernel.empty() ? "(unnamed)" : kernel)}});
  }
}

}  // namespace

void write_devices(Page& page, const memory::ProcessSummary& process, std::size_t most) {
  const std::size_t count = process.devices.size();
  const std::size_t shown = std::min(count, std::max<std::size_t>(most / 2, 1));
  std::vector<const memory::DeviceSummary*> devices;
  devices.reserve(count);
  for (const memory::DeviceSummary& device : process.devices) devices.push_back(&device);
  std::ranges::stable_sort(devices, std::greater(), [](const memory::DeviceSummary* device) {
    return std::pair(device->fullest.value_or(memory::DeviceAccount{}).used, device->work.launches);
  });
  for (std::size_t index = 0; index < shown; ++index) {
    write_device(page, *devices[index], most / 2 / (most == SIZE_MAX ? 1 : shown));
  }
  if (shown < count) page.clipped({{"and " + count_of(count - shown, "other device")}});
}

}  // namespace accelscope::report
