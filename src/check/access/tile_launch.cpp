#include "check/access/tile_launch.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "check/access/explain.h"

namespace accelscope::check::access {
namespace {

constexpr std::uint32_t wrapped_tag = TileLaunch::max_targets + 1;

/// Rounded, since an offset may take a pointer below address zero.
std::uint32_t tag_of(std::uint64_t pointer) {
  constexpr std::uint64_t half = std::uint64_t{1} << (TileLaunch::target_shift - 1);
  return static_cast<std::uint32_t>((pointer + half) >> TileLaunch::target_shift);
}

}  // namespace

std::uint64_t TileLaunch::add_target(Buffer& buffer, std::optional<View> view, std::string name) {
  if (names_.size() > max_targets) {
    throw std::length_error("the launch reaches more than " + std::to_string(max_targets) +
                            " tensors");
  }
  names_.push_back(std::move(name));
  return std::uint64_t{row(checker_.add_target(buffer, std::move(view)))} << target_shift;
}

void TileLaunch::start_program(BlockId program) {
  if (std::exchange(is_running_, true)) checker_.ordering().leave();
  checker_.ordering().enter(program);
}

bool TileLaunch::lacks_targets(const Batch& pointers) {
  for (std::uint32_t lane = 0; lane < pointers.lanes; ++lane) {
    if (tag_of(pointers.addresses[lane]) == 0 && pointers.is_active(lane)) return true;
  }
  return false;
}

void TileLaunch::check(const Batch& pointers, std::span<Address> places) {
  if (!is_running_) throw std::logic_error("an access outside any program");
  if (pointers.lane_bytes == 0 || pointers.lane_bytes > sizeof spare_) {
    throw std::invalid_argument("an element of " + std::to_string(pointers.lane_bytes) + " bytes");
  }
  spare_ = 0;
  unwritten_.clear();
  std::ranges::fill(places, reinterpret_cast<Address>(&spare_));
  pending_.assign(pointers.active.begin(), pointers.active.end());
  pending_.resize(pointers.lanes, 1);
  addresses_.resize(pointers.lanes);
  part_.resize(pointers.lanes);
  Batch batch = pointers;
  batch.addresses = addresses_;
  batch.active = part_;

  // Nearly always, all lanes have one target.
  const auto is_set = [](std::uint8_t flag) { return flag != 0; };
  for (auto next = pending_.begin();
       (next = std::find_if(next, pending_.end(), is_set)) != pending_.end();) {
    const auto known_tag_of = [&](std::uint64_t pointer) {
      const std::uint32_t tag = tag_of(pointer);
      return tag % wrapped_tag < names_.size() ? tag : 0;
    };
    const std::uint32_t tag = known_tag_of(pointers.addresses[next - pending_.begin()]);
    for (std::uint32_t lane = 0; lane < pointers.lanes; ++lane) {
      const bool is_part = pending_[lane] != 0 && known_tag_of(pointers.addresses[lane]) == tag;
      part_[lane] = static_cast<std::uint8_t>(is_part);
      if (is_part) pending_[lane] = 0;
      addresses_[lane] = pointers.addresses[lane] - (std::uint64_t{tag} << target_shift);
    }
    check_part(tag, batch, places);
  }
}

void TileLaunch::check_part(std::uint32_t tag, const Batch& batch, std::span<Address> places) {
  const auto target = static_cast<TargetId>(tag % wrapped_tag);
  if (target == TargetId::none) return checker_.reject(Problem::wild_pointer, target, batch);
  if (tag >= wrapped_tag) return checker_.reject(Problem::wrapped_offset, target, batch);

  std::span<const std::uint8_t> allowed = checker_.check(target, batch);
  if (allowed.empty()) allowed = batch.active;
  for (const auto& [lane, violation] : checker_.unwritten_reads()) {
    unwritten_.resize(batch.lanes);
    unwritten_[lane] = static_cast<std::uint32_t>(violation + 1);
  }
  const Buffer& buffer = *checker_.target(target).buffer;
  const Address shift = reinterpret_cast<Address>(buffer.contents) - buffer.base;
  for (std::uint32_t lane = 0; lane < batch.lanes; ++lane) {
    if (allowed[lane] != 0) places[lane] = batch.addresses[lane] + shift;
  }
}

std::string TileLaunch::name_of(BlockId program) const {
  const std::string x = std::to_string(program % grid_[0]);
  if (grid_[1] == 1 && grid_[2] == 1) return "program " + x;
  const std::uint32_t rest = program / grid_[0];
  const std::string z = grid_[2] == 1 ? "" : ", " + std::to_string(rest / grid_[1]);
  return "program (" + x + ", " + std::to_string(rest % grid_[1]) + z + ")";
}

std::string TileLaunch::explain(const Violation& violation) const {
  return access::explain(violation, checker_.target(violation.target),
                         {.accessor = name_of(violation.access.block),
                          .earlier = violation.earlier ? name_of(violation.earlier->block) : "",
                          .target = name_of(violation.target)});
}

}  // namespace accelscope::check::access
