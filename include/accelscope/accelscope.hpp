// C++ conveniences over accelscope.h, which documents the calls. Needs C++11.
#ifndef ACCELSCOPE_ACCELSCOPE_HPP
#define ACCELSCOPE_ACCELSCOPE_HPP

#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "accelscope/accelscope.h"

namespace accelscope {

inline bool is_recording() { return accelscope_is_recording() != 0; }
inline void start() { accelscope_start(); }
inline void stop() { accelscope_stop(); }
inline void step() { accelscope_step(); }
inline void mark(const char* name) { accelscope_mark(name); }

/// A range that lasts as long as the object.
class Range {
 public:
  explicit Range(const char* name) : range_(accelscope_range_begin(name)) {}
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  Range(Range&& other) noexcept : range_(other.range_) { other.range_ = 0; }
  Range& operator=(Range&&) = delete;
  ~Range() { accelscope_range_end(range_); }

 private:
  accelscope_range range_;
};

using Detail = accelscope_detail;
using Details = std::initializer_list<Detail>;

inline Detail request(const char* id) { return accelscope_request(id); }
inline Detail attribute(const char* key, const char* text) { return accelscope_text(key, text); }

// NOLINTBEGIN(modernize-*,readability-redundant-typename): this is C++11.
template <class Number, typename std::enable_if<std::is_arithmetic<Number>::value, int>::type = 0>
Detail attribute(const char* key, Number value) {
  return std::is_integral<Number>::value ? accelscope_integer(key, static_cast<std::int64_t>(value))
                                         : accelscope_real(key, static_cast<double>(value));
}
// NOLINTEND(modernize-*,readability-redundant-typename)

/// A span that lasts until `end`, or as long as the object.
class Span {
 public:
  Span(const char* domain, const char* name, Details details = {})
      : span_(accelscope_span_begin(domain, name, details.begin(), details.size())) {}
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  Span(Span&& other) noexcept : span_(other.span_) { other.span_ = 0; }
  Span& operator=(Span&&) = delete;
  ~Span() { end(); }

  void end(Details details = {}) {
    if (span_ != 0) accelscope_span_end(span_, details.begin(), details.size());
    span_ = 0;
  }

 private:
  accelscope_span span_;
};

inline void instant(const char* domain, const char* name, Details details = {}) {
  accelscope_instant(domain, name, details.begin(), details.size());
}

inline void counter(const char* domain, const char* name, double value) {
  accelscope_counter(domain, name, value);
}

inline void link(const char* parent, const char* child) { accelscope_link(parent, child); }

/// Labels the blocks that this thread allocates for as long as the object lasts.
class Owner {
 public:
  explicit Owner(const char* name) : owner_(accelscope_owner_begin(name)) {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  Owner(Owner&&) = delete;
  Owner& operator=(Owner&&) = delete;
  ~Owner() { accelscope_owner_end(owner_); }

 private:
  accelscope_owner owner_;
};

inline void set_owner(const void* block, const char* name) {
  accelscope_set_owner(reinterpret_cast<std::uintptr_t>(block), name);
}

/// Watches memory for as long as the object lasts.
class Watch {
 public:
  Watch(const void* start, std::uint64_t bytes, const char* name = "", std::uint32_t flags = 0)
      : watch_(
            accelscope_watch_begin(reinterpret_cast<std::uintptr_t>(start), bytes, name, flags)) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  Watch(Watch&& other) noexcept : watch_(other.watch_) { other.watch_ = 0; }
  Watch& operator=(Watch&&) = delete;
  ~Watch() { accelscope_watch_end(watch_); }

 private:
  accelscope_watch watch_;
};

/// Reports the blocks of an allocator of the program's own.
class Pool {
 public:
  explicit Pool(const char* name, std::int32_t device = 0)
      : pool_(accelscope_pool_open(name, device)) {}

  void allocate(std::uint64_t address, std::uint64_t bytes) const {
    accelscope_pool_allocate(pool_, address, bytes);
  }
  void free(std::uint64_t address) const { accelscope_pool_free(pool_, address); }

  // Templates, so that a literal 0 is an offset and not an ambiguous null pointer.
  template <class Object>
  void allocate(Object* block, std::uint64_t bytes) const {
    allocate(reinterpret_cast<std::uintptr_t>(block), bytes);
  }
  template <class Object>
  void free(Object* block) const {
    free(reinterpret_cast<std::uintptr_t>(block));
  }

 private:
  accelscope_pool pool_;
};

}  // namespace accelscope

#endif
