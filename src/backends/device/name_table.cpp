#include "backends/device/name_table.h"

#include <new>

#include "record/system.h"
#include "trace/checksum.h"
#include "trace/raw_format.h"

namespace accelscope::device {

constinit NameTable names;

std::size_t NameTable::bucket_of(Key key) {
  return (key.handle * 0x9e37'79b9'7f4a'7c15U + key.part * 0xc2b2'ae3d'27d4'eb4fU) >>
         (64 - bucket_bits);
}

NameTable::Node* NameTable::node_of(Key key) const {
  const Buckets* buckets = buckets_.load(std::memory_order_acquire);
  Node* node = buckets == nullptr ? nullptr : (*buckets)[bucket_of(key)].load();
  while (node != nullptr && node->key != key) node = node->next;
  return node;
}

const char* NameTable::find(Key key) const {
  const Node* node = node_of(key);
  return node == nullptr ? nullptr : node->text.load();
}

void NameTable::refer(Key key, const char* text) {
  if (Node* known = node_of(key)) {
    known->text = text;
    return;
  }
  Buckets* buckets = record::map_once(buckets_, record::map_pages);
  void* room = take(sizeof(Node));
  if (buckets == nullptr || room == nullptr) return;
  std::atomic<Node*>& head = (*buckets)[bucket_of(key)];
  auto* node = new (room) Node{head.load(), key, text};
  while (!head.compare_exchange_weak(node->next, node)) {
  }
}

const char* NameTable::intern(std::string_view text) {
  text = {text.data(), std::min(text.size(), trace::max_text_bytes)};
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  const Key key{hash.low64, hash.high64};
  if (const char* known = find(key)) return known;
  auto* kept = static_cast<char*>(take(text.size() + 1));
  if (kept == nullptr) return nullptr;
  std::ranges::copy(text, kept);
  refer(key, kept);
  return kept;
}

void* NameTable::take(std::size_t bytes) {
  bytes = (bytes + alignof(Node) - 1) / alignof(Node) * alignof(Node);
  while (Slab* slab = record::map_once(slab_, record::map_pages)) {
    const std::size_t offset = slab->used.fetch_add(bytes);
    if (offset + bytes <= slab->bytes.size()) return slab->bytes.data() + offset;
    slab_.compare_exchange_strong(slab, nullptr);
  }
  return nullptr;
}

}  // namespace accelscope::device
