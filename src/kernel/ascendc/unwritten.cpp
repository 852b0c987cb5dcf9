#include "kernel/ascendc/unwritten.h"

#include <algorithm>

namespace accelscope::kernel::ascendc {

Unwritten::Unwritten(Worker& worker)
    : worker_(worker), follows_(worker.wants(check::Tool::initcheck)) {}

Origin Unwritten::origin_for(Actor actor, const Stretch& stretch, std::uint64_t unwritten) {
  // Beyond the last number, reads are blamed on the one that has it.
  constexpr std::size_t most = UINT8_MAX;
  const auto [entry, is_new] =
      known_reads_.try_emplace({&actor.site, stretch.part.buffer.base},
                               static_cast<Origin>(std::min(most, reads_.size() + 1)));
  if (is_new && reads_.size() < most) {
    reads_.push_back(fault_of(
        worker_, actor, stretch.part,
        {check::access::Problem::uninitialized, false, stretch.address, stretch.bytes, unwritten}));
  }
  return entry->second;
}

void Unwritten::read(Actor actor, const Stretch& stretch, Values& values) {
  if (!follows_) return;
  const check::access::WrittenBytes& written = stretch.whole.buffer.written;
  const std::uint64_t start = stretch.address - stretch.whole.buffer.base;
  const std::uint64_t unwritten = written.count_unwritten(start, stretch.bytes);
  if (unwritten == 0) return;
  const auto known = origins_.find(&stretch.whole);
  Origin fresh = Origin::none;
  for (std::uint64_t at = 0; at < stretch.bytes; ++at) {
    if (written.has_all(start + at, 1)) continue;
    Origin origin = known != origins_.end() ? known->second[start + at] : Origin::none;
    if (origin == Origin::none) {
      if (fresh == Origin::none) fresh = origin_for(actor, stretch, unwritten);
      origin = fresh;
    }
    values.blame(stretch.position + at, 1, origin);
  }
}

void Unwritten::wrote(const Stretch& stretch, const Values& values) {
  if (values.origins.empty()) return;
  check::access::Buffer& buffer = stretch.whole.buffer;
  const std::uint64_t start = stretch.address - buffer.base;
  const auto origins = std::span(values.origins).subspan(stretch.position, stretch.bytes);
  std::vector<Origin>& known = origins_[&stretch.whole];
  known.resize(buffer.size);
  std::ranges::copy(origins, known.data() + start);

  check::access::WrittenBytes nothing;
  nothing.forget(stretch.bytes);
  for (auto from = origins.begin(); from != origins.end();) {
    const auto to = std::find(from, origins.end(), Origin::none);
    if (to != from)
      buffer.written.copy(start + (from - origins.begin()), nothing, 0, to - from, buffer.size);
    from = std::find_if(to, origins.end(), [](Origin origin) { return origin != Origin::none; });
  }
}

void Unwritten::use(Actor actor, const Stretch& stretch) {
  check::access::Buffer& buffer = stretch.whole.buffer;
  const std::uint64_t start = stretch.address - buffer.base;
  if (!follows_ || buffer.written.count_unwritten(start, stretch.bytes) == 0) return;
  Values values{Bytes(stretch.bytes)};
  read(actor, stretch, values);
  report_use(actor.site, "used", values.origin_in(0, stretch.bytes));
  buffer.written.mark(start, stretch.bytes);
}

void Unwritten::report_use(Site& site, const char* how, Origin origin) {
  if (origin == Origin::none) return;
  check::Fault fault = reads_[static_cast<std::size_t>(origin) - 1];
  check::Place use = place_of(site);
  if (use.lines != fault.place.lines)
    fault.related.insert(fault.related.begin(), {how, std::move(use)});
  report(worker_, check::Tool::initcheck, fault);
}

}  // namespace accelscope::kernel::ascendc
