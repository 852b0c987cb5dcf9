#include "record/image_file.h"

#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <cerrno>

#include "record/room.h"
#include "trace/checksum.h"

namespace accelscope::record {
namespace {

std::size_t page_bytes() { return static_cast<std::size_t>(getpagesize()); }

/// Takes the disk space now. A store into a mapped hole on a full disk would raise SIGBUS.
int write_zeros(const Descriptor& file, std::uint64_t offset, std::size_t bytes) {
  // Going over this limit raises SIGXFSZ, which would kill the program.
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit);
  if (offset + bytes > limit.rlim_cur) return EFBIG;

  // Unlike fallocate this works on every file system, and it leaves the pages in the cache.
  static constinit std::array<char, trace::max_raw_chunk_bytes> zeros{};
  while (bytes != 0) {
    const long written = system_call(SYS_pwrite64, file.number(), zeros.data(),
                                     std::min(bytes, zeros.size()), offset);
    if (written == -EINTR) continue;
    if (written <= 0) return written == 0 ? EIO : static_cast<int>(-written);
    offset += static_cast<std::uint64_t>(written);
    bytes -= static_cast<std::size_t>(written);
  }
  return 0;
}

/// The address, or the negated errno. `has_zeros` keeps a later try from writing them again.
long map_new_bytes(const Descriptor& file, std::uint64_t offset, std::size_t bytes,
                   bool& has_zeros) {
  if (file.error() != 0) return -file.error();
  if (const int error = has_zeros ? 0 : write_zeros(file, offset, bytes)) return -error;
  has_zeros = true;
  const long pages = system_call(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                                 file.number(), offset);
  if (pages < 0) return pages;
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE: one call instead of a fault a page.
  system_call(SYS_madvise, pages, bytes, populate_write);
  system_call(SYS_madvise, pages, bytes, MADV_DONTFORK);
  return pages;
}

/// Another thread may close every descriptor, ours among them.
long open_and_map(const char* path, int flags, std::uint64_t offset, std::size_t bytes) {
  constexpr int most_tries = 1'000'000;
  bool has_zeros = false;
  long pages = -EBADF;
  for (int tries = 0; pages == -EBADF && tries < most_tries; ++tries) {
    Descriptor file(path, O_RDWR | flags);
    pages = map_new_bytes(file, offset, bytes, has_zeros);
    if (pages == -EBADF) file.abandon();
  }
  return pages;
}

/// The lock lasts as long as the mapping: until this image exits, is killed or calls exec.
long map_and_lock(const char* path) {
  const Descriptor file(path, O_RDWR | O_CREAT | O_EXCL);
  bool has_zeros = false;
  const long pages = map_new_bytes(file, 0, page_bytes(), has_zeros);
  if (pages < 0) return pages;
  system_call(SYS_fchmod, file.number(), 0600);
  system_call(SYS_flock, file.number(), LOCK_EX | LOCK_NB);
  return pages;
}

/// On overlayfs a mapping holds the file below, and so the lock has ended with the descriptor.
bool is_locked(const char* path) {
  const Descriptor file(path, O_RDONLY);
  return system_call(SYS_flock, file.number(), LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
}

}  // namespace

void ImageFile::create(std::string_view directory, trace::ControlBlock& control, bool forked) {
  control_ = &control;
  directory_ << directory;
  // With a bound, the folder of pieces takes a page too.
  int error = take_room(control, directory_.c_str(), 2 * page_bytes());
  image_ << process_id() << "-" << trace::shared(control.images).fetch_add(1) + 1;
  if (error == 0 && is_bounded(control)) error = create_folder();

  // Under its real name the file always has a whole header, whenever the process is killed.
  PathText draft;
  draft << directory << "/." << image_.view();
  if (error == 0) error = create_header(draft.c_str(), forked);
  if (error == 0) {
    PathText path;
    path << directory << "/" << image_.view() << trace::raw_extension;
    error = -static_cast<int>(
        system_call(SYS_renameat, AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str()));
  }
  if (error != 0) {
    system_call(SYS_unlinkat, AT_FDCWD, draft.c_str(), 0);
    trace::shared(control.unopened_images).fetch_add(1);
    stop(error);
    return;
  }
  writable_.store(true, std::memory_order_release);
}

int ImageFile::create_header(const char* draft, bool forked) {
  const long pages = map_and_lock(draft);
  if (pages < 0) return static_cast<int>(-pages);
  const bool locked = is_locked(draft);

  header_ = reinterpret_cast<trace::RawHeader*>(pages);
  *header_ = {.file = {trace::raw_magic, trace::format_version},
              .pid = process_id(),
              .parent_pid = static_cast<std::int32_t>(system_call(SYS_getppid)),
              .forked = forked ? 1U : 0U,
              .unlocked = locked ? 0U : 1U,
              .start_time = trace::read_clock_ordered(control_->settings.clock),
              .file_bytes = page_bytes()};
  FixedText<sizeof header_->name> name;
  name << program_invocation_short_name;
  std::ranges::copy(name.view(), header_->name.begin());
  header_->checksum = trace::checksum(header_, offsetof(trace::RawHeader, checksum));
  claimed_bytes_ = page_bytes();
  return 0;
}

int ImageFile::create_folder() {
  PathText path;
  path << directory_.view() << "/" << image_.view() << trace::pieces_extension;
  const long made = system_call(SYS_mkdirat, AT_FDCWD, path.c_str(), 0700);
  system_call(SYS_fchmodat, AT_FDCWD, path.c_str(), 0700);
  return static_cast<int>(-made);
}

std::size_t ImageFile::full_chunk_bytes() const {
  if (control_ == nullptr || !is_bounded(*control_)) return trace::max_raw_chunk_bytes;
  return std::max<std::size_t>(trace::shared(control_->piece_bytes).load(), page_bytes());
}

void* ImageFile::extend(std::uint32_t stream, std::uint32_t sequence, std::size_t bytes) {
  if (!is_writable()) return nullptr;
  if (const int error = take_room(*control_, directory_.c_str(), bytes)) {
    stop(error);
    return nullptr;
  }
  const bool apart = is_bounded(*control_) && stream != trace::definition_stream;
  const long pages = apart ? map_piece(stream, sequence, bytes) : map_in_file(bytes);
  if (pages >= 0) return reinterpret_cast<void*>(pages);
  stop(static_cast<int>(-pages));
  return nullptr;
}

long ImageFile::map_piece(std::uint32_t stream, std::uint32_t sequence, std::size_t bytes) {
  PathText path;
  path << directory_.view() << "/" << image_.view() << trace::pieces_extension << "/" << stream
       << "-" << sequence;
  const long pages = open_and_map(path.c_str(), O_CREAT, 0, bytes);
  system_call(SYS_fchmodat, AT_FDCWD, path.c_str(), 0600);
  return pages;
}

long ImageFile::map_in_file(std::size_t bytes) {
  PathText path;
  path << directory_.view() << "/" << image_.view() << trace::raw_extension;
  const std::uint64_t offset = claimed_bytes_.fetch_add(bytes);
  const long pages = open_and_map(path.c_str(), 0, offset, bytes);
  if (pages < 0) return pages;
  const auto file_bytes = trace::shared(header_->file_bytes);
  std::uint64_t known = file_bytes.load();
  while (known < offset + bytes && !file_bytes.compare_exchange_weak(known, offset + bytes)) {
  }
  return pages;
}

void ImageFile::stop(int error) {
  writable_.store(false);
  if (header_ != nullptr) {
    // The first stop counts: after it, events are missing.
    std::uint64_t never = 0;
    const std::uint64_t now = trace::read_clock_ordered(control_->settings.clock);
    trace::shared(header_->stop_time).compare_exchange_strong(never, now);
    trace::shared(header_->stop_error).store(error);
  }
  // `run` tells the user. Descriptor 2 of this process may be anything by now.
  std::int32_t none = 0;
  if (trace::shared(control_->first_error_pid).compare_exchange_strong(none, process_id())) {
    trace::shared(control_->first_error).store(error);
  }
}

bool StreamWriter::start_chunk(std::size_t bytes) {
  // Chunks grow with use, so that a thousand quiet threads cost little memory or disk.
  const std::size_t wanted =
      std::max(std::min(page_bytes() << std::min(sequence_, 6U), file_->full_chunk_bytes()),
               std::bit_ceil(bytes + sizeof(trace::RawChunkHeader)));
  const std::size_t size = std::min(wanted, trace::max_raw_chunk_bytes);
  auto* chunk = static_cast<trace::RawChunkHeader*>(file_->extend(stream_, sequence_, size));
  if (chunk == nullptr) return false;
  if (chunk_ != nullptr) {
    trace::shared(chunk_->checksum).store(trace::checksum(chunk_ + 1, chunk_->committed));
    system_call(SYS_munmap, chunk_, chunk_->bytes);
  }
  chunk_ = chunk;
  chunk_->stream = stream_;
  chunk_->sequence = sequence_++;
  chunk_->bytes = static_cast<std::uint32_t>(size);
  trace::shared(chunk_->magic).store(trace::raw_chunk_magic, std::memory_order_release);
  cursor_ = reinterpret_cast<char*>(chunk_ + 1);
  end_ = reinterpret_cast<char*>(chunk_) + size;
  return true;
}

}  // namespace accelscope::record
