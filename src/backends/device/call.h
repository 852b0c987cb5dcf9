#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "backends/device/binding.h"
#include "record/call_site.h"

namespace accelscope::device {

/// An argument or a result: a pointer, a handle or a number.
using Word = std::uint64_t;

template <class Value>
Word word(Value value) {
  return (Word)value;  // Pointers and integers alike.
}

/// Literals of the recorder's. See `accelscope::Label`.
struct BlockLabel {
  const char* owner = "";
  const char* space = "";
  const char* pages = "";
};

struct Block {
  Address address = 0;  ///< With `trace::handle_bit` if it is a handle.
  std::uint64_t bytes = 0;
  PoolId pool = PoolId::none;
  BlockLabel label;
};

/// What the calls further out are doing. An inner layer that does the same is the same event.
struct Purpose {
  const void* row = nullptr;  ///< That of the innermost of them.
  bool allocating = false;
  bool mapping = false;
  Address freeing = 0;
};

/// One thread's way down through a vendor's layers.
struct Descent {
  unsigned depth = 0;
  bool hidden = false;  ///< The checkers are making calls of their own.
  Purpose purpose;
  record::CallSite site;             ///< Of the outermost call.
  std::uintptr_t entry = 0;          ///< The real function of the outermost call.
  StringId kernel = StringId::none;  ///< As an inner layer named it.
  /// Allocated further in. One may turn out to be the block that the outer call returns.
  std::array<Block, 8> waiting;
  std::size_t waiting_count = 0;
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local Descent descent;

/// One call of a hooked function. The real function runs exactly once: when a meaning asks how it
/// went, or else at the end.
class Call {
 public:
  template <class Invoke>
  Call(const Library& library, void* real, const record::CallSite& site, Invoke& invoke)
      : library_(library),
        real_(real),
        context_(&invoke),
        invoke_([](void* context) { return (*static_cast<Invoke*>(context))(); }),
        outer_(descent.purpose) {
    if (descent.depth++ != 0) return;
    descent.site = site;
    descent.entry = word(real);
    descent.kernel = StringId::none;
  }

  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  Call(Call&&) = delete;
  Call& operator=(Call&&) = delete;

  ~Call() {
    descent.purpose = outer_;
    --descent.depth;
  }

  Word result() {
    if (invoke_ != nullptr) result_ = std::exchange(invoke_, nullptr)(context_);
    return result_;
  }

  /// For a function that reports its status through a pointer. Returns the one to give it.
  std::int32_t* take_status_from(std::int32_t* status) {
    return status_ = status != nullptr ? status : &spare_status_;
  }

  std::int32_t status() {
    const auto returned = static_cast<std::int32_t>(result());
    return status_ != nullptr ? *status_ : returned;
  }

  bool succeeds() { return status() == 0; }

  /// Whether this is the program's own call, and it succeeded.
  bool takes_effect() { return succeeds() && is_outermost(); }

  [[nodiscard]] static bool is_outermost() { return descent.depth == 1; }
  [[nodiscard]] const Purpose& outer_purpose() const { return outer_; }
  [[nodiscard]] const Library& library() const { return library_; }

  /// Another function of the library that is being called, or null.
  template <class Function>
  [[nodiscard]] Function* sibling(const char* name) const {
    return reinterpret_cast<Function*>(beside(real_, name));
  }

  template <class Function>
  [[nodiscard]] Function* real() const {
    return reinterpret_cast<Function*>(real_);
  }

 private:
  const Library& library_;
  void* real_;
  void* context_;
  Word (*invoke_)(void*);
  Purpose outer_;
  Word result_ = 0;
  std::int32_t* status_ = nullptr;
  std::int32_t spare_status_ = 0;
};

}  // namespace accelscope::device
