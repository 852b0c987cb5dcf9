#pragma once

// A buffer has a handle and no address. A guarded one is a sub-buffer of a larger one that only we
// know, so the driver itself gives the program's size, and refuses copies beyond it.

#include <deque>
#include <memory>
#include <unordered_map>

#include "backends/opencl/check/driver.h"

namespace accelscope::opencl {

/// One reference of ours to a memory object.
using Reference = std::unique_ptr<void, std::function<void(void*)>>;

inline Reference adopt(const DriverFunctions& functions, Word handle) {
  return {reinterpret_cast<void*>(handle),
          [&functions](void* object) { functions.release(reinterpret_cast<Word>(object)); }};
}

/// The larger buffer. It lasts as long as a launch is using it.
struct Backing {
  Reference buffer;
  check::Guard guard;
  std::uint64_t excuses = 0;  ///< The count of unchecked launches when it was last armed.
};

struct Buffer {
  Word handle = 0;
  Word flags = 0;  ///< As the program gave them, with those that it inherits.
  check::BufferFacts facts;
  std::shared_ptr<Buffer> parent;  ///< Of a sub-buffer of the program's.
  Word origin = 0;
  std::shared_ptr<Backing> backing;
  std::uint64_t references = 1;  ///< The program's.
  std::uint64_t views = 0;
  bool is_reached = false;  ///< A kernel or the host may have written it.
  bool must_end_on_time = false;
  check::Contents contents;

  Buffer& whole() { return parent ? *parent : *this; }
  [[nodiscard]] bool is_released() const { return references == 0 && views == 0; }
};

/// One end of a copy, a fill or a map.
struct BufferSide {
  Word handle = 0;
  check::Range offsets;
  bool dense = true;
};

/// A buffer that a launch is given, as it is at that moment.
struct Argument {
  std::int32_t index = 0;
  check::BufferFacts facts;
  bool is_released = false;
  std::shared_ptr<Backing> backing;
};

/// The program's buffers. Any thread may call it, and it calls the driver with no lock held: the
/// driver's threads come here from the program's callbacks.
class Buffers {
 public:
  explicit Buffers(check::Sink& sink) : sink_(sink) {}

  void add(const DriverFunctions& functions, Buffer buffer, Word parent = 0);

  /// The recorder tells the pool and the stack once the call has returned.
  void describe(Word handle, std::string_view pool, std::int32_t device, StackId stack);

  /// A copy of what is known, without the contents.
  [[nodiscard]] std::optional<Buffer> find(Word handle) const;

  /// These two give nothing if it has been released before.
  std::optional<Status> retain(Word handle, const std::function<Status()>& real);
  std::optional<Status> release(Word handle, const std::function<Status()>& real);

  /// False if it was empty.
  bool empty_quarantine();

  /// For a buffer that is used in a way that is not followed.
  void mark_reached(Word handle);

  /// For one whose end the program waits for, or that an image keeps alive.
  void never_quarantine(Word handle);

  void set_argument(Word kernel, unsigned index, Word handle);
  void copy_arguments(Word from_kernel, Word to_kernel);
  [[nodiscard]] std::vector<Argument> arguments(Word kernel, unsigned count) const;

  enum class Act : std::uint8_t { copy, host_copy, fill, map, view };

  /// What the driver would say to a released buffer or to bytes beyond one; or 0. `needed` is what
  /// a map asks for.
  Status check(Act act, std::optional<BufferSide> to, std::optional<BufferSide> from,
               check::Permission needed = 0);

  void finish();

 private:
  /// Declared before a lock, these release their buffers once that is unlocked.
  struct Departure {
    Reference buffer;
    std::shared_ptr<Backing> backing;
  };
  using Leaving = std::deque<Departure>;

  [[nodiscard]] Buffer* known(Word handle) const;
  bool judge(Buffer& buffer, const BufferSide& side, check::Deed deed, check::Permission of_host);
  bool follow_read(Buffer& buffer, const BufferSide& side, bool leaves_device);
  void report_unused(Buffer& buffer);
  void retire(const std::shared_ptr<Buffer>& buffer, Leaving& leaving);
  void evict_oldest(Leaving& leaving);

  check::Sink& sink_;
  mutable std::mutex mutex_;
  const DriverFunctions* functions_ = nullptr;
  std::unordered_map<Word, std::shared_ptr<Buffer>> by_handle_;
  std::unordered_map<Word, std::map<unsigned, std::shared_ptr<Buffer>>> arguments_;
  std::deque<std::shared_ptr<Buffer>> quarantine_;
  std::uint64_t quarantined_bytes_ = 0;
};

}  // namespace accelscope::opencl
