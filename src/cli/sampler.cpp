#include "cli/sampler.h"

#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <utility>

#include "cli/host.h"
#include "trace/raw_reader.h"

namespace accelscope::cli {

void Sampler::sample() {
  if (seen_count_ < control_.image_count()) find_new_images();
  oom_kills_.poll();
  watched_.remove_if([&](Watched& watched) {
    if (sample(watched)) return false;
    oom_kills_.note_end(watched.file.header.pid);
    return true;
  });
}

void Sampler::find_new_images() {
  const std::set<std::string> before = std::exchange(seen_, {});
  for (const std::string& image : directory_.images()) {
    seen_.insert(image);
    if (before.contains(image)) continue;
    ++seen_count_;
    // Each takes a descriptor, and the trimmer must not run short of them.
    if (std::cmp_greater_equal(watched_.size(), sysconf(_SC_OPEN_MAX) / 2)) continue;
    auto file = trace::RawFile::open(directory_.raw_path(image));
    if (!file || !file->has_writer()) continue;
    // A process in another pid namespace goes by a number that means someone else here.
    const std::string maps =
        read_file(fmt::format("/proc/{}/maps", file->header.pid)).value_or(image);
    if (maps.find(image) != std::string::npos) watched_.push_back({std::move(*file), {}});
  }
}

bool Sampler::sample(Watched& watched) const {
  const auto text = read_file(fmt::format("/proc/{}/statm", watched.file.header.pid));
  const std::lock_guard guard(samples_);
  const std::uint64_t time = trace::read_clock_ordered(control_.clock());
  // Asked afterwards, so that the size is not that of a program that this one has turned into.
  if (!watched.file.has_writer()) return false;
  const auto size = parse_statm(text.value_or(""));
  if (!size || *size == watched.last) return true;
  // Without events they would be of no use, and the disk may be short.
  trace::RawHeader header;
  if (watched.file.file.read_object(0, header) && header.stop_error != 0) return true;
  std::error_code error;
  if (std::filesystem::space(directory_.path(), error).available < control_.spared_bytes())
    return true;
  control_.take(watched.last == ResidentSize{} ? trace::raw_alignment
                                               : sizeof(trace::ResidentSample));
  watched.last = *size;
  auto file =
      File::open(trace::samples_path(watched.file.file.path()), O_WRONLY | O_CREAT | O_APPEND);
  // After a partial write, later samples would be out of step.
  return file && file->write(bytes_of(trace::ResidentSample{time, size->total, size->file_backed}));
}

std::optional<std::uint64_t> cgroup_memory_limit() {
  constexpr std::uint64_t unlimited = std::uint64_t{1} << 60U;
  std::uint64_t lowest = unlimited;
  for (auto [unified, root, group] : memory_cgroups()) {
    for (bool top = false; !top; group = group.parent_path()) {
      top = !group.has_relative_path();
      const std::string text = read_file(root / group.relative_path() /
                                         (unified ? "memory.max" : "memory.limit_in_bytes"))
                                   .value_or("");
      std::uint64_t limit = unlimited;
      std::from_chars(text.data(), text.data() + text.size(), limit);
      lowest = std::min(lowest, limit);
    }
  }
  return lowest < unlimited ? std::optional(lowest) : std::nullopt;
}

}  // namespace accelscope::cli
