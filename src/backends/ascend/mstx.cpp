// MSTX: the program's headers look `InitInjectionMstx` up, and it fills their tables of functions.

#include <span>

#include "backends/ascend/ascend.h"
#include "backends/ascend/reported_pools.h"
#include "backends/device/name_table.h"
#include "record/annotations.h"

namespace accelscope::ascend {
namespace {

using device::Domain;
using record::text_or_empty;

struct Range {
  std::int32_t device;
  Address address;
  std::uint64_t bytes;
};

// torch_npu leaves the fields that are called `unset` uninitialised.

struct Heap {
  std::array<std::int32_t, 2> unset;
  const Range* range;
};

struct Regions {
  std::array<Word, 2> unset;
  std::size_t count;
  const Range* ranges;
  Word* handles;  ///< Uninitialised too where the pool is a gauge.
};

struct Reference {
  std::int32_t is_handle;
  Word value;
};

struct Permission {
  std::uint32_t flags;
  Reference region;
};

template <class Item>
struct List {
  std::size_t count;
  const Item* items;
};

template <class Item>
std::span<const Item> items_of(const List<Item>* list) {
  if (list == nullptr || list->items == nullptr) return {};
  return {list->items, list->count};
}

/// A heap's or a region's handle holds all that is needed to find it, so none has to be stored.
struct Place {
  static constexpr unsigned address_bits = 53;

  std::int32_t device;
  Address address;

  static Place of(Word handle) {
    return {static_cast<std::int32_t>(handle >> address_bits) - 1,
            handle & ((Word{1} << address_bits) - 1)};
  }

  [[nodiscard]] Word handle() const { return Word(device + 1) << address_bits | address; }
};

/// Of the thread's last range. torch_npu sends its gauge just before it names a block by pointer.
[[gnu::tls_model("initial-exec")]] constinit thread_local std::int32_t last_device = -1;

Place place_of(const Range& range) {
  return {last_device = driver_device(range.device), range.address};
}

Place place_of(const Reference& reference) {
  if (reference.is_handle == 1) return Place::of(reference.value);
  return {last_device >= 0 ? last_device : current_device(), reference.value};
}

Word register_heap(Domain domain, const Heap* heap) {
  if (heap == nullptr || heap->range == nullptr) return 0;
  const Place place = place_of(*heap->range);
  ReportedPool::of(domain).add_heap(place.device, place.address, heap->range->bytes,
                                    record::caller());
  return place.handle();
}

void unregister_heap(Domain domain, Word heap) {
  const Place place = Place::of(heap);
  if (heap != 0)
    ReportedPool::of(domain).remove_heap(place.device, place.address, record::caller());
}

void register_regions(Domain domain, const Regions* regions) {
  if (regions == nullptr || regions->ranges == nullptr) return;
  const ReportedPool pool = ReportedPool::of(domain);
  for (std::size_t index = 0; index < regions->count; ++index) {
    const Range& range = regions->ranges[index];
    const Place place = place_of(range);
    pool.allocate(place.device, place.address, range.bytes, record::caller());
    if (!pool.is_gauge() && regions->handles != nullptr) regions->handles[index] = place.handle();
  }
}

void unregister_regions(Domain domain, const List<Reference>* references) {
  for (const Reference& reference : items_of(references)) {
    const Place place = place_of(reference);
    if (place.address != 0)
      ReportedPool::of(domain).free(place.device, place.address, record::caller());
  }
}

void assign_permissions(Domain domain, const List<Permission>* permissions) {
  for (const Permission& permission : items_of(permissions)) {
    const Place place = place_of(permission.region);
    if (place.address != 0)
      ReportedPool::of(domain).permit(place.device, place.address, permission.flags);
  }
}

Domain create_domain(const char* name) {
  return name == nullptr ? nullptr : device::names.intern(name);
}

void mark_in(Domain domain, const char* name) { device::mark(domain, text_or_empty(name)); }

Word start_range_in(Domain domain, const char* name) {
  const Word range = record::new_range();
  device::begin_range(range, domain, text_or_empty(name));
  return range;
}

void end_range_in(Domain /*domain*/, Word range) { record::end_range(range); }
void mark(const char* name) { mark_in(nullptr, name); }
Word start_range(const char* name) { return start_range_in(nullptr, name); }

/// Libraries send their memory reports to the tool that has msMemScope's number.
void get_tool_id(Word* out) {
  if (out != nullptr) *out = 0x1003;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" ACCELSCOPE_EXPORT int InitInjectionMstx(device::GetTable* get_table) {
  using device::slot;
  if (get_table == nullptr || !record::start()) return 1;
  device::fill_table(get_table, 0, 1,
                     {slot(mark), slot(start_range), slot(record::end_range), slot(get_tool_id)});
  device::fill_table(
      get_table, 0, 2,
      {slot(create_domain), nullptr, slot(mark_in), slot(start_range_in), slot(end_range_in)});
  device::fill_table(get_table, 0, 3,
                     {slot(register_heap), slot(unregister_heap), slot(register_regions),
                      slot(unregister_regions), slot(assign_permissions)});
  return 0;
}

}  // namespace accelscope::ascend
