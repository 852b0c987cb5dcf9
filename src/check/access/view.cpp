#include "check/access/view.h"

#include <algorithm>

namespace accelscope::check::access {

View::View(std::uint64_t offset, std::uint64_t element_bytes, std::vector<Dimension> dimensions)
    : begin_(offset), end_(offset), stretch_bytes_(0) {
  if (std::ranges::any_of(dimensions, [](Dimension each) { return each.count == 0; })) return;
  std::erase_if(dimensions, [](Dimension each) { return each.count == 1 || each.stride == 0; });
  std::ranges::sort(dimensions, {}, &Dimension::stride);

  std::uint64_t extent = stretch_bytes_ = element_bytes;
  for (const Dimension dimension : dimensions) {
    const bool leaves_gap =
        dimensions_.empty() ? dimension.stride > extent : dimension.stride >= extent;
    extent += (dimension.count - 1) * dimension.stride;
    if (leaves_gap) {
      dimensions_.insert(dimensions_.begin(), dimension);
    } else {
      dimensions_.clear();
      stretch_bytes_ = extent;
    }
  }
  end_ = begin_ + extent;
}

bool View::covers_strided(std::uint64_t offset, std::uint64_t bytes) const {
  // One stretch may end just where the next begins.
  for (const std::uint64_t end = offset + bytes; offset < end;) {
    std::uint64_t rest = offset;
    for (const Dimension dimension : dimensions_) {
      if (rest / dimension.stride >= dimension.count) return false;
      rest %= dimension.stride;
    }
    if (rest >= stretch_bytes_) return false;
    offset += stretch_bytes_ - rest;
  }
  return true;
}

void View::for_each_stretch(const std::function<void(std::uint64_t, std::uint64_t)>& visit) const {
  if (begin_ == end_) return;
  std::vector<std::uint64_t> indices(dimensions_.size());
  for (std::uint64_t offset = begin_;;) {
    visit(offset, stretch_bytes_);
    std::size_t axis = indices.size();
    for (; axis != 0 && ++indices[axis - 1] == dimensions_[axis - 1].count; --axis) {
      offset -= (indices[axis - 1] - 1) * dimensions_[axis - 1].stride;
      indices[axis - 1] = 0;
    }
    if (axis == 0) return;
    offset += dimensions_[axis - 1].stride;
  }
}

}  // namespace accelscope::check::access
