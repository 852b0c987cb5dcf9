#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "memory/pool.h"

namespace accelscope::memory {

/// Works out what a device's frees did. They name no device, they may fail, and a handle's memory
/// lasts until its last reference and its last mapping or view are gone.
class Releases {
 public:
  void add_pool(Pool& pool);

  /// Nothing happens until the outcome is known.
  void begin(Pool& guess, const trace::Event& release);
  void conclude(const trace::Event& outcome);

  /// A new block in the place of one that is being freed shows that the free has taken effect.
  void make_way(const Pool& pool, const trace::Event& acquisition) {
    if (!pending_.empty()) [[unlikely]] {
      settle_in_the_way(pool, acquisition);
    }
  }

  /// Before a `create`: whatever was known of an earlier handle with this value is void.
  void forget(Address handle) { handles_.erase(handle); }

  void retain(Pool& guess, Address handle);
  void attach(Pool& guess, const trace::Event& event);
  void detach(const trace::Event& event);

  /// Takes the frees that never returned as done: the one that crashed is among them.
  void settle_all();

  /// At the end, tells each pool which of its handles only a mapping or view keeps.
  void name_keepers();

  /// After a gap in the events.
  void clear();

  [[nodiscard]] const std::vector<Pool*>& family_of(const Pool& pool) {
    return families_[pool.info.family];
  }

 private:
  friend struct Carrier;

  struct Pending {
    Pool* guess;
    trace::Event release;
  };

  /// Kept only for a handle that has been retained or attached to.
  struct Handle {
    Pool* pool = nullptr;
    std::uint64_t references = 1;
    std::uint64_t attachments = 0;
    StackId released_by = StackId::none;
  };

  struct Attachment {
    Address handle = 0;
    StackId stack = StackId::none;
  };

  void settle_in_the_way(const Pool& pool, const trace::Event& acquisition);
  void settle(const Pending& pending, trace::Outcome outcome);
  void drop_reference(Pool& pool, const trace::Event& release);
  void free_with_parents(Pool& pool, trace::Event free);
  Pool* drop_attachment(Address handle);
  Handle* share(Pool& guess, Address handle);

  template <class Test>
  Pool* find_pool(Pool& guess, Test test);

  std::map<std::string, std::vector<Pool*>> families_;
  std::vector<Pending> pending_;
  std::unordered_map<Address, Handle> handles_;
  std::map<Address, Attachment> attachments_;
};

}  // namespace accelscope::memory
