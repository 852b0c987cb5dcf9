#include "torch_npu.h"

#include <climits>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

#include <unistd.h>

#include "../device_memory.h"
#include "acl.h"
#include "mstx.h"

namespace {

struct Segment {
  std::string domain;
  int32_t device = 0;
  void* address = nullptr;
  size_t size = 0;
  bool in_use = false;
};

std::vector<Segment> segments;

void* find_in_acl(const char* name) { return dlsym(dlopen("libascendcl.so", RTLD_LAZY), name); }
#define ACL(name) (reinterpret_cast<decltype(name)*>(find_in_acl(#name)))

bool is_tool_preloaded() {
  const char* preload = getenv("LD_PRELOAD");
  std::istringstream entries(preload != nullptr ? preload : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    char resolved[PATH_MAX];
    if (realpath(entry.c_str(), resolved) == nullptr) continue;
    if (std::string_view(resolved).ends_with("libascend_kernel_hook.so")) return true;
  }
  return false;
}

bool reports() {
  static const bool enabled = [] {
    const char* home = getenv("ASCEND_HOME_PATH");
    return is_tool_preloaded() && home != nullptr &&
           access((std::string(home) + "/lib64/libms_tools_ext.so").c_str(), F_OK) == 0;
  }();
  return enabled;
}

/// As if never initialised: its pointers fault when they are followed.
template <class Struct>
Struct garbage() {
  Struct value;
  std::memset(&value, 0xA5, sizeof value);
  return value;
}

/// The "heap" starts at the block, but has the size of all that the pool holds.
void* report_gauge(const Segment& segment) {
  auto range = garbage<mstxRange>();
  range.device = segment.device;
  range.address = segment.address;
  range.size = 0;
  for (const Segment& each : segments) {
    if (each.domain == segment.domain && each.device == segment.device) range.size += each.size;
  }
  auto heap = garbage<mstxHeapDesc>();
  heap.range = &range;
  void* domain = mstxDomainCreateA(segment.domain.c_str());
  mstxMemHeapRegister(domain, &heap);
  return domain;
}

void* hand_out(Segment& segment, size_t size) {
  segment.in_use = true;
  if (reports()) {
    const mstxRange range{static_cast<uint32_t>(segment.device), segment.address,
                          fakes::round_up(size, NPU_BLOCK_UNIT)};
    auto regions = garbage<mstxRegions>();
    regions.count = 1;
    regions.ranges = &range;
    mstxMemRegionsRegister(report_gauge(segment), &regions);
  }
  return segment.address;
}

int32_t current_device() {
  int32_t device = 0;
  ACL(aclrtGetDevice)(&device);
  return device;
}

}  // namespace

void* npu_allocate(const char* domain, size_t size) {
  Segment wanted{domain, current_device(), nullptr, fakes::round_up(size, NPU_SEGMENT_UNIT)};
  for (Segment& each : segments) {
    const bool fits = each.domain == domain && each.device == wanted.device && each.size >= size;
    if (fits && !each.in_use) return hand_out(each, size);
  }
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (ACL(aclrtMallocAlign32)(&wanted.address, wanted.size, HUGE_FIRST) == RT_OK) {
      return hand_out(segments.emplace_back(wanted), size);
    }
    npu_empty_cache();
  }
  return nullptr;
}

void npu_free(void* block) {
  for (Segment& segment : segments) {
    if (segment.address != block || segment.device != current_device()) continue;
    segment.in_use = false;
    if (!reports()) return;
    auto ref = garbage<mstxRef>();
    ref.kind = MSTX_BY_POINTER;
    ref.value = block;
    const mstxRefs refs{1, &ref};
    mstxMemRegionsUnregister(report_gauge(segment), &refs);
  }
}

void npu_empty_cache() {
  std::erase_if(segments, [](const Segment& each) {
    return !each.in_use && ACL(aclrtFree)(each.address) == RT_OK;
  });
}
