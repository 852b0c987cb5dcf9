#include "cli/cut.h"

#include "memory/checkpoint.h"
#include "trace/packed_reader.h"
#include "trace/packed_writer.h"

namespace accelscope::cli {

Result<Cut> cut_at(trace::ProcessReader& reader, std::uint64_t events,
                   const std::vector<std::string>& own_paths) {
  const symbols::Origins origins(reader.catalog, own_paths);
  memory::Ledger ledger(reader.info, {}, {&reader.catalog, &origins});
  memory::CheckLog checks;
  if (reader.checkpoint && !memory::restore_checkpoint(*reader.checkpoint, ledger, checks))
    return fail("the checkpoint of pid {} is damaged", reader.info.pid);

  std::uint64_t behind = reader.checkpoint ? reader.checkpoint->events : 0;
  std::span<const trace::Event> rest;
  while (behind < events && !(rest = reader.next()).empty()) {
    const auto taken = rest.first(std::min<std::uint64_t>(rest.size(), events - behind));
    ledger.apply(taken);
    checks.apply(taken);
    behind += taken.size();
    rest = rest.subspan(taken.size());
  }
  return memory::save_checkpoint(ledger, checks).map([&](std::string state) {
    return Cut{{behind, ledger.last_time(), std::move(state)}, rest};
  });
}

Result<> cut_packed(const Path& path, std::uint64_t events,
                    const std::vector<std::string>& own_paths,
                    const std::function<Result<>(const trace::Checkpoint&)>& announce) {
  const auto opened = trace::open_packed(path);
  if (!opened) return fail(opened.error());
  trace::ProcessReader& reader = **opened;
  const auto cut = cut_at(reader, events, own_paths);
  if (!cut) return fail(cut.error());
  trace::PackedWriter writer(path, reader.info, reader.catalog);
  writer.start_from(cut->checkpoint);
  writer.add(cut->rest);
  for (auto rest = reader.next(); !rest.empty(); rest = reader.next()) writer.add(rest);
  return announce(cut->checkpoint).and_then([&] { return writer.finish(reader.losses); });
}

}  // namespace accelscope::cli
