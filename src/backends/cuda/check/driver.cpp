#include "backends/cuda/check/driver.h"

#include <chrono>
#include <thread>

namespace accelscope::cuda {
namespace {

using namespace std::chrono_literals;

// Stream 0 is one of these two, as the program was compiled.
constexpr Word legacy_stream = 1;
constexpr Word threads_stream = 2;

constexpr Status not_ready = 600;

check::Driver::Wait outcome_of(Status status) {
  using End = check::Driver::Wait::End;
  constexpr Status illegal_address = 700;
  constexpr Status misaligned_address = 716;
  if (status == 0) return {};
  if (status == not_ready) return {End::late};
  if (status == illegal_address) return {End::bad_address, status};
  return {status == misaligned_address ? End::misaligned : End::failed, status};
}

}  // namespace

std::optional<Word> OwnStreams::in(Word context, const DriverFunctions& functions) {
  constexpr unsigned non_blocking = 1;
  const std::lock_guard lock(mutex_);
  Word& stream = by_context_[context];
  if (stream == 0 && functions.create_stream(&stream, non_blocking) != 0) return std::nullopt;
  return stream;
}

void OwnStreams::forget() {
  const std::lock_guard lock(mutex_);
  by_context_.clear();
}

bool Driver::read(Word base, Word offset, std::span<std::byte> to) {
  const auto stream = streams_.in(context(), functions_);
  return stream && functions_.copy_out(to.data(), base + offset, to.size(), *stream) == 0 &&
         functions_.synchronize_stream(*stream) == 0;
}

bool Driver::write(Word base, Word offset, std::span<const std::byte> from) {
  const auto stream = streams_.in(context(), functions_);
  return stream && functions_.copy_in(base + offset, from.data(), from.size(), *stream) == 0 &&
         functions_.synchronize_stream(*stream) == 0;
}

Word Driver::context() {
  Word context = 0;
  return functions_.get_context(&context) == 0 ? context : 0;
}

std::int32_t Driver::device() {
  std::int32_t device = 0;
  return functions_.get_device(&device) == 0 ? device : 0;
}

Driver::Location Driver::locate(Address address) {
  constexpr int memory_type = 2;
  constexpr Status invalid_value = 1;
  unsigned type = 0;
  const Status status = functions_.pointer_attribute(&type, memory_type, address);
  // Without a context, or after a kernel's fault, every query fails.
  if (status != 0) return status == invalid_value ? Location::unknown : Location::device;
  return type == 1 ? Location::host : Location::device;
}

bool Driver::is_capturing(Word stream) {
  int state = 0;
  return stream != legacy_stream &&
         functions_.is_capturing(stream == 0 ? threads_stream : stream, &state) == 0 && state != 0;
}

Driver::Wait Driver::wait_for(Word stream) {
  if (!functions_.query_stream) return outcome_of(functions_.synchronize_stream(stream));
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    Status status = functions_.query_stream(stream == 0 ? legacy_stream : stream);
    if (status == 0 && stream == 0) status = functions_.query_stream(threads_stream);
    const auto waited = std::chrono::steady_clock::now() - start;
    if (status != not_ready || waited > patience) return outcome_of(status);
    if (waited > 1ms) std::this_thread::sleep_for(waited / 16);
  }
}

bool Driver::settle() {
  if (freeing_stream_) return wait_for(*freeing_stream_).end == Wait::End::done;
  return functions_.synchronize_context() == 0;
}

int Driver::exchange_capture_mode(int mode) {
  functions_.exchange_capture_mode(&mode);
  return mode;
}

}  // namespace accelscope::cuda
