#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#pragma GCC visibility push(hidden)
namespace fakes {

using Address = std::uintptr_t;
using Handle = std::uint64_t;

inline constexpr int device_count = 4;
/// Pinned host memory is kept like one more device.
inline constexpr int host = device_count;

struct Block {
  Address address = 0;
  std::size_t size = 0;
  int device = 0;
  bool is_reservation = false;
};

/// The memory behind a stand-in driver. It lies at a fixed address and the lowest gap is used
/// first, so every process sees the same addresses, and sees them again after a free.
///
/// FAKE_DEVICE_BYTES sets each device's capacity. With FAKE_SAME_ADDRESSES all devices hand out the
/// same addresses, and only the thread's current device tells them apart.
class DeviceMemory {
 public:
  static DeviceMemory& instance();

  /// 0 if the device is full.
  Address allocate(int device, std::size_t size) { return place({0, size, device, false}); }
  Address reserve(std::size_t size) { return place({0, size, 0, true}); }
  std::optional<Block> containing(Address address, int current_device);
  /// False if no block starts there.
  bool free(Address address, int device);
  bool unreserve(Address address);
  void free_all(int device);

  /// 0 if the device is full. The bytes stay in use until it is released and unmapped.
  Handle create(int device, std::size_t size);
  Handle retain_mapped_at(Address address);
  bool release(Handle handle);
  bool map(Address address, Handle handle);
  /// Ends every mapping that starts in the range. False if there is none.
  bool unmap(Address address, std::size_t size);

  bool pin(Address address);
  bool unpin(Address address);

  std::size_t capacity() const { return capacity_; }
  std::size_t used(int device);

 private:
  struct Physical {
    int device = 0;
    std::size_t size = 0;
    int references = 1;
    int mappings = 0;
  };

  DeviceMemory();
  Address place(Block block);
  bool remove(Address address, int device, bool is_reservation);
  bool charge(int device, std::size_t size);
  void drop_if_unused(Handle handle);

  std::mutex mutex_;
  Address base_ = 0;
  std::size_t capacity_ = 0;
  bool same_addresses_ = false;
  std::array<std::vector<Block>, device_count + 1> blocks_;  // Each in order of address.
  std::array<std::size_t, device_count + 1> used_{};
  std::map<Handle, Physical> physical_;
  std::map<Address, Handle> mappings_;
  std::vector<Address> pinned_;
};

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

}  // namespace fakes
#pragma GCC visibility pop
