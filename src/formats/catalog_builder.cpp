#include "formats/catalog_builder.h"

namespace accelscope::formats {
namespace {

template <class Index, class Row>
auto intern(Index& index, const typename Index::key_type& key, std::vector<Row>& rows,
            const Row& row) {
  const auto [entry, added] = index.try_emplace(key, static_cast<Index::mapped_type>(rows.size()));
  if (added) rows.push_back(row);
  return entry->second;
}

}  // namespace

StringId CatalogBuilder::string(std::string_view text) {
  if (text.empty()) return StringId::none;
  if (const auto known = strings_.find(text); known != strings_.end()) return known->second;
  return strings_.emplace(text, catalog_->add(text)).first->second;
}

std::uint32_t CatalogBuilder::module(std::string_view path) {
  if (path.empty()) return 0;
  return intern(modules_, string(path), catalog_->modules, {.path = std::string(path)});
}

StackId CatalogBuilder::push(StackId below, const trace::FrameRow& frame) {
  const FrameKey key{frame.kind,   frame.function, frame.file,  frame.line,
                     frame.source, frame.module,   frame.offset};
  const FrameId id = intern(frames_, key, catalog_->frames, frame);
  return intern(stacks_, {below, id}, catalog_->stacks, {below, id});
}

}  // namespace accelscope::formats
