#include "formats/memscope/survey.h"

#include <map>

#include "formats/memscope/dumped_process.h"

namespace accelscope::formats::memscope {
namespace {

/// Finds the driver blocks that caching pools hold, from where their own blocks lie.
class SegmentFinder {
 public:
  explicit SegmentFinder(const trace::ProcessInfo& process)
      : process_(process), pools_(process.pools.size() + 1) {
    for (const trace::PoolInfo& child : process.pools) {
      for (const trace::PoolInfo& parent : process.pools) {
        if (parent.name != child.parent || parent.device != child.device) continue;
        pools_[row(child.id)].parent = &pools_[row(parent.id)];
      }
    }
  }

  void allocate(const Record& record, Survey& survey) {
    PoolState& pool = pools_[row(record.pool)];
    if (!pool_of(process_, record.pool).is_drivers()) {
      if (pool.parent != nullptr) claim(*pool.parent, pool, record, survey);
    } else if (record.is_handle) {
      pool.new_handles.push_back({record.id, record.size});
    } else {
      // Whatever started inside it is gone, though its free may have named no device.
      const Address end = record.address + std::min(record.size, ~record.address);
      pool.blocks.erase(pool.blocks.lower_bound(record.address), pool.blocks.lower_bound(end));
      pool.blocks[record.address] = {record.id, record.size};
    }
  }

  void free(const Record& record) {
    PoolState& pool = pools_[row(record.pool)];
    if (!record.is_shadow) pool.blocks.erase(record.address);
    if (record.reserved != Record::unknown)
      pool.reserved = std::min(pool.reserved, record.reserved);
  }

 private:
  struct DriverBlock {
    std::uint64_t id = 0;
    std::uint64_t size = 0;
  };

  struct PoolState {
    PoolState* parent = nullptr;
    std::uint64_t reserved = 0;
    std::map<Address, DriverBlock> blocks;
    std::vector<DriverBlock> new_handles;  ///< Since a pool inside it last allocated.
  };

  static void claim(PoolState& driver, PoolState& pool, const Record& record, Survey& survey) {
    const std::uint64_t before = pool.reserved;
    if (record.reserved != Record::unknown) pool.reserved = record.reserved;
    const auto around = std::make_reverse_iterator(driver.blocks.upper_bound(record.address));
    if (around != driver.blocks.rend() && record.address - around->first < around->second.size) {
      survey.segments.try_emplace(around->second.id, record.pool);
    } else {
      // An expandable segment is made of handles, and a dump does not say where they are mapped.
      // They are those that were created just before, as far as the pool has grown.
      std::uint64_t growth = pool.reserved - std::min(before, pool.reserved);
      for (auto handle = driver.new_handles.rbegin();
           handle != driver.new_handles.rend() && handle->size <= growth; ++handle) {
        growth -= handle->size;
        survey.segments.try_emplace(handle->id, record.pool);
      }
    }
    driver.new_handles.clear();
  }

  const trace::ProcessInfo& process_;
  std::vector<PoolState> pools_;
};

}  // namespace

Survey survey(RecordSorter::Cursor& records, const trace::ProcessInfo& process) {
  Survey found;
  SegmentFinder segments(process);
  while (const Record* record = records.next()) {
    found.has_shadows = found.has_shadows || record->is_shadow;
    if (record->action == Action::allocate) {
      segments.allocate(*record, found);
    } else if (record->action == Action::free) {
      segments.free(*record);
      found.has_closing_frees = found.has_closing_frees || record->is_shadow;
    } else if (record->action == Action::finalize) {
      found.has_finalized = true;
    } else if (record->action == Action::stop) {
      found.ends_stopped = true;
    } else if (record->action == Action::start) {
      found.last_start = record->id;
      found.restarted = found.restarted || found.ends_stopped;
      found.ends_stopped = found.has_closing_frees = false;
    }
  }
  return found;
}

}  // namespace accelscope::formats::memscope
