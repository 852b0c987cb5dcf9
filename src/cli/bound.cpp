#include "cli/bound.h"

#include "base/text.h"
#include "cli/trimmer.h"

namespace accelscope::cli {

Bound::Bound(const trace::Directory& directory, trace::ControlFile& control,
             trace::Session& session, std::mutex& samples)
    : control_(control),
      session_(session),
      trimmer_(std::make_unique<Trimmer>(directory, session, samples)) {
  control_.allow(trimmer_->raw_bytes(), trimmer_->piece_bytes());
  control_.start_heartbeat();
}

Bound::~Bound() {
  closing_ = true;
  control_.end_heartbeat();
  if (thread_.joinable()) thread_.join();
}

void Bound::start(std::int32_t command_pid) {
  trimmer_->set_command(command_pid);
  thread_ = std::thread([this] { keep(); });
}

void Bound::keep() {
  for (std::uint64_t taken = 0; !closing_;) {
    if (control_.taken_bytes() < taken + trimmer_->raw_bytes() / 2) {
      control_.wait_for_takers();
      continue;
    }
    // What is taken during the round counts against the next.
    taken = control_.taken_bytes();
    Result<> made = make_room();
    // The disk may be full, or the descriptors used up, only for a moment.
    for (int tries = 1; !made && !closing_ && tries < 5; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      made = make_room();
    }
    if (!made) {
      say(fmt::format("the trace cannot be trimmed: {}", made.error().message));
      control_.end_heartbeat();
      return;
    }
    control_.allow(taken + trimmer_->raw_bytes(), trimmer_->piece_bytes());
  }
}

Result<> Bound::make_room() {
  try {
    const bool was_within = !session_.needed_size;
    auto trimmed = trimmer_->trim();
    if (was_within && session_.needed_size) {
      say(fmt::format(
          "the live blocks, stacks and processes alone take more than --max-size {} has room for; "
          "the trace may exceed it, so that the ledger stays exact",
          format_bytes(session_.max_size.value_or(0))));
    }
    return trimmed;
  } catch (const std::exception& error) {
    return fail("{}", error.what());
  }
}

std::uint64_t bytes_to_spare(const Path& directory) {
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(directory, error);
  // On a disk that is nearly full already, the trace and the program share what is left.
  return error ? 0 : std::min(disk.capacity / 20, disk.available / 2);
}

}  // namespace accelscope::cli
