#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <string_view>

#include "record/record_fields.h"

namespace accelscope::record {

/// Definitions that stay true in a forked child: pools, notes and what is attached. They are kept
/// so that each child's file can repeat them. One thread at a time may add.
class Facts {
 public:
  /// The encoded record; empty if it was known already or there is no room.
  template <class... Fields>
  std::string_view add(const Fields&... fields) {
    const std::size_t used = used_.load();
    if (sizeof(Length) + max_record_bytes(fields...) > bytes_.size() - used) return {};
    char* begin = bytes_.data() + used + sizeof(Length);
    const std::string_view record(begin, put_record(begin, fields...));
    bool known = false;
    for_each([&](std::string_view other) { known = known || other == record; });
    if (known) return {};
    const auto length = static_cast<Length>(record.size());
    std::memcpy(bytes_.data() + used, &length, sizeof length);
    // A fork on another thread copies either all of this record or none.
    used_.store(used + sizeof length + length);
    return record;
  }

  template <class Visitor>
  void for_each(Visitor visit) const {
    const std::size_t used = used_.load();
    Length length = 0;
    for (std::size_t at = 0; at < used; at += sizeof length + length) {
      std::memcpy(&length, bytes_.data() + at, sizeof length);
      visit(std::string_view(bytes_.data() + at + sizeof length, length));
    }
  }

 private:
  using Length = std::uint16_t;

  std::atomic<std::size_t> used_{0};
  std::array<char, std::size_t{512} * 1024> bytes_{};
};

}  // namespace accelscope::record
