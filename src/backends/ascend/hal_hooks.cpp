// The driver. Only here are the runtime's own blocks seen, and which module and pages a block has.

#include "backends/ascend/ascend.h"

namespace accelscope::ascend {
namespace {

/// The flag of `halMemAlloc`.
struct Flag {
  Word bits;

  [[nodiscard]] std::int32_t device() const { return static_cast<std::int32_t>(bits & 0x3ffU); }
  [[nodiscard]] unsigned space() const { return bits >> 10U & 0xfU; }
  [[nodiscard]] unsigned module() const { return static_cast<unsigned>(bits >> 56U); }
  [[nodiscard]] bool is_on_host() const { return space() == 2 || space() == 4 || space() == 6; }

  [[nodiscard]] unsigned page_type() const {
    return (bits >> 31U & 1U) != 0 ? 2 : static_cast<unsigned>(bits >> 17U & 1U);
  }
};

/// `drv_mem_prop`.
struct Properties {
  std::uint32_t side;  ///< 0 for the host, and 2 for one of its NUMA nodes.
  std::int32_t device;
  std::uint32_t module;
  std::uint32_t page_type;
};

const char* space_name(unsigned space) {
  constexpr std::array names{"svm", "device", "host", "dvpp", "host-agent", "", "host-uva"};
  return space < names.size() ? names[space] : "";
}

const char* page_name(unsigned type) {
  constexpr std::array names{"normal", "huge", "giant"};
  return type < names.size() ? names[type] : "";
}

PoolId pool_of(bool on_host, std::int32_t device) {
  if (on_host) return pinned_pool();
  hint_device(device);
  return pool_on(device);
}

void allocate(Call& call, const Word* out, Word bytes, Flag flag) {
  if (!device::allocates(call)) return;
  device::add_block(call,
                    {device::output(call, out), bytes, pool_of(flag.is_on_host(), flag.device()),
                     label(flag.module(), space_name(flag.space()), page_name(flag.page_type()))});
}

void create(Call& call, const Word* out, Word bytes, const Properties* given) {
  if (!device::allocates(call)) return;
  const Properties properties = given != nullptr ? *given : Properties{.side = 1};
  device::add_block(call, {device::handle(device::output(call, out)), bytes,
                           pool_of(properties.side == 0 || properties.side == 2, properties.device),
                           label(properties.module, "virtual", page_name(properties.page_type))});
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_TWIN_HOOK(hal, Status, halMemAlloc, Inner, (Word* out, Word bytes, Word flag),
                     (out, bytes, flag), allocate(call, out, bytes, {flag}))
ACCELSCOPE_TWIN_HOOK(hal, Status, halMemFree, Inner, (Word block), (block),
                     free_device(call, block))
ACCELSCOPE_TWIN_HOOK(hal, Status, halMemCreate, Inner,
                     (Word* out, Word bytes, const Properties* properties, Word flag),
                     (out, bytes, properties, flag), create(call, out, bytes, properties))
ACCELSCOPE_TWIN_HOOK(hal, Status, halMemRelease, Inner, (Word handle), (handle),
                     free_device(call, device::handle(handle)))
ACCELSCOPE_HOOK(hal, Status, halMemMap, (Word at, Word bytes, Word offset, Word handle, Word flag),
                (at, bytes, offset, handle, flag), map_handle(call, at, handle))
ACCELSCOPE_HOOK(hal, Status, halMemUnmap, (Word at), (at), device::detach(call, at, 1))
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::ascend
