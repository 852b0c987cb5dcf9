#include "base/executable.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace accelscope {
namespace {

#if defined(__x86_64__)
constexpr Elf64_Half this_machine = EM_X86_64;
#else
constexpr Elf64_Half this_machine = EM_AARCH64;
#endif

bool is_executable_file(const char* path) {
  struct stat status{};
  return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool changes_identity(const char* path) {
  struct stat status{};
  if (stat(path, &status) != 0) return false;
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid());
}

template <class Plain>
bool read_at(int descriptor, std::uint64_t offset, Plain& into) {
  return pread(descriptor, &into, sizeof into, static_cast<off_t>(offset)) == sizeof into;
}

/// The dynamic loader can be run as a program. It has no interpreter, yet it honours LD_PRELOAD.
bool has_soname(int descriptor, const Elf64_Phdr& dynamic) {
  Elf64_Dyn entry{};
  for (std::uint64_t at = 0; at < dynamic.p_filesz; at += sizeof entry) {
    if (!read_at(descriptor, dynamic.p_offset + at, entry) || entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_SONAME) return true;
  }
  return false;
}

Obstacle obstacle_in_elf(int descriptor) {
  Elf64_Ehdr header{};
  if (!read_at(descriptor, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return Obstacle::none;
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != this_machine) {
    return Obstacle::other_architecture;
  }
  Elf64_Phdr dynamic{};
  for (std::uint64_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    if (!read_at(descriptor, header.e_phoff + index * sizeof segment, segment)) break;
    if (segment.p_type == PT_INTERP) return Obstacle::none;
    if (segment.p_type == PT_DYNAMIC) dynamic = segment;
  }
  return has_soname(descriptor, dynamic) ? Obstacle::none : Obstacle::static_binary;
}

}  // namespace

std::string_view explain(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::static_binary:
      return "it is statically linked";
    case Obstacle::set_user_id:
      return "it is set-user-ID or set-group-ID, so the loader ignores LD_PRELOAD";
    case Obstacle::other_architecture:
      return "it is built for another architecture";
    case Obstacle::preload_dropped:
      return "it was started without the recorder's LD_PRELOAD or ACCELSCOPE_TRACE";
    case Obstacle::none:
      break;
  }
  return "the recorder never started in it";
}

const char* find_in_path(const char* name, PathBuffer& buffer) {
  if (std::strchr(name, '/') != nullptr) return is_executable_file(name) ? name : nullptr;
  const char* directory = std::getenv("PATH");
  if (directory == nullptr) directory = "/bin:/usr/bin";
  const std::size_t name_bytes = std::strlen(name) + 1;
  while (true) {
    const char* end = strchrnul(directory, ':');
    if (static_cast<std::size_t>(end - directory) + 1 + name_bytes <= buffer.size()) {
      char* out = std::copy(directory, end, buffer.data());
      if (end != directory) *out++ = '/';
      std::memcpy(out, name, name_bytes);
      if (is_executable_file(buffer.data())) return buffer.data();
    }
    if (*end == '\0') return nullptr;
    directory = end + 1;
  }
}

Obstacle obstacle_in(const char* path) {
  if (changes_identity(path)) return Obstacle::set_user_id;
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return Obstacle::none;
  const Obstacle obstacle = obstacle_in_elf(descriptor);
  close(descriptor);
  return obstacle;
}

}  // namespace accelscope
