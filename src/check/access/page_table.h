#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace accelscope::check::access {

/// Pages by number, made on first use, so that what is kept about a buffer follows the part of it
/// that was touched.
template <class Page>
class PageTable {
 public:
  [[nodiscard]] const Page* find(std::uint64_t number) const {
    const std::uint64_t leaf = number / leaf_pages;
    if (leaf >= leaves_.size() || !leaves_[leaf]) return nullptr;
    return (*leaves_[leaf])[number % leaf_pages].get();
  }

  [[nodiscard]] Page* find(std::uint64_t number) {
    return const_cast<Page*>(std::as_const(*this).find(number));
  }

  Page& operator[](std::uint64_t number) {
    const std::uint64_t leaf = number / leaf_pages;
    if (leaf >= leaves_.size()) leaves_.resize(leaf + 1);
    if (!leaves_[leaf]) leaves_[leaf] = std::make_unique<Leaf>();
    std::unique_ptr<Page>& page = (*leaves_[leaf])[number % leaf_pages];
    if (!page) page = std::make_unique<Page>();
    return *page;
  }

  void clear() { leaves_.clear(); }

  [[nodiscard]] PageTable clone() const {
    PageTable copy;
    for (std::uint64_t number = 0; number < leaves_.size() * leaf_pages; ++number) {
      if (const Page* page = find(number)) copy[number] = *page;
    }
    return copy;
  }

 private:
  static constexpr std::uint64_t leaf_pages = 256;
  using Leaf = std::array<std::unique_ptr<Page>, leaf_pages>;

  std::vector<std::unique_ptr<Leaf>> leaves_;
};

}  // namespace accelscope::check::access
