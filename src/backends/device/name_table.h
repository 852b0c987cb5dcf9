#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace accelscope::device {

/// Texts by handle. It forgets nothing, takes no lock, and a forked child inherits it, since a
/// program registers its kernels as it loads.
class NameTable {
 public:
  struct Key {
    std::uint64_t handle = 0;
    std::uint64_t part = 0;

    bool operator==(const Key&) const = default;
  };

  /// Null if there is none.
  [[nodiscard]] const char* find(Key key) const;

  /// `text` is not copied, nor even read.
  void refer(Key key, const char* text);

  void copy(Key key, std::string_view text) { refer(key, intern(text)); }

  /// A copy that lasts for ever, and is made once for equal texts. Null without memory.
  const char* intern(std::string_view text);

 private:
  struct Node {
    Node* next;
    Key key;
    std::atomic<const char*> text;
  };

  struct Slab {
    std::atomic<std::size_t> used;
    alignas(Node) std::array<char, std::size_t{255} * 1024> bytes;
  };

  static constexpr unsigned bucket_bits = 14;
  using Buckets = std::array<std::atomic<Node*>, std::size_t{1} << bucket_bits>;

  static std::size_t bucket_of(Key key);
  [[nodiscard]] Node* node_of(Key key) const;
  void* take(std::size_t bytes);

  std::atomic<Buckets*> buckets_{nullptr};
  std::atomic<Slab*> slab_{nullptr};
};

/// Of kernels, domains and registered strings.
extern constinit NameTable names;

}  // namespace accelscope::device
