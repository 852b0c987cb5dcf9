#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <string>
#include <string_view>
#include <tuple>

#include "trace/catalog.h"

namespace accelscope::formats {

/// Fills a catalog from another tool's file, storing each thing once.
class CatalogBuilder {
 public:
  explicit CatalogBuilder(trace::Catalog& catalog) : catalog_(&catalog) {}

  /// Goes on where `other` left off, with the catalog that its own is moved to.
  CatalogBuilder(CatalogBuilder&& other, trace::Catalog& catalog)
      : CatalogBuilder(std::move(other)) {
    catalog_ = &catalog;
  }

  StringId string(std::string_view text);
  std::uint32_t module(std::string_view path);

  /// `frame` on top of `below`.
  StackId push(StackId below, const trace::FrameRow& frame);

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using FrameKey = std::tuple<trace::FrameKind, StringId, StringId, std::uint32_t, StringId,
                              std::uint32_t, std::uint64_t>;

  trace::Catalog* catalog_;
  boost::unordered_flat_map<std::string, StringId, TextHash, std::equal_to<>> strings_;
  boost::unordered_flat_map<StringId, std::uint32_t> modules_;
  boost::unordered_flat_map<FrameKey, FrameId> frames_;
  boost::unordered_flat_map<std::pair<StackId, FrameId>, StackId> stacks_;
};

}  // namespace accelscope::formats
