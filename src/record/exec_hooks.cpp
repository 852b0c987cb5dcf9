// Notes each program that this process starts, so that the report can name those that the recorder
// never entered. Inside libc these functions call each other directly, so each needs its own hook.
//
// They may run in a child of vfork, which shares its parent's memory. Its notes then go to the
// parent's file, under the child's pid.

#include <alloca.h>
#include <spawn.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/executable.h"
#include "record/recorder.h"

namespace accelscope::record {
namespace {

using Strings = char* const*;
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                  Strings, Strings);

constinit Next<int(const char*, Strings, Strings)> real_execve("execve");
constinit Next<int(const char*, Strings, Strings)> real_execvpe("execvpe");
constinit Next<int(int, Strings, Strings)> real_fexecve("fexecve");
constinit Next<Spawn> real_posix_spawn("posix_spawn");
constinit Next<Spawn> real_posix_spawnp("posix_spawnp");
constinit Next<int(const char*)> real_system("system");
constinit Next<FILE*(const char*, const char*)> real_popen("popen");

const char* value_in(Strings environment, std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (std::string_view(*environment).starts_with(name) && (*environment)[name.size()] == '=') {
      return *environment + name.size() + 1;
    }
  }
  return "";
}

bool keeps_recorder(Strings environment) {
  return std::strstr(value_in(environment, "LD_PRELOAD"), ACCELSCOPE_RECORDER_NAME) != nullptr &&
         value_in(environment, trace::directory_variable) == the_recorder.directory.view();
}

Obstacle obstacle_to(const char* path, Strings environment) {
  const Obstacle obstacle = obstacle_in(path);
  return obstacle == Obstacle::none && !keeps_recorder(environment) ? Obstacle::preload_dropped
                                                                    : obstacle;
}

template <class... Fields>
bool write(trace::Definition kind, const Fields&... fields) {
  const ScopedActivity activity(Activity::recording);
  if (activity.interrupts_recorder()) return false;
  open_process().tables.definitions.write_passing(kind, fields...);
  return true;
}

enum class Lookup : std::uint8_t { as_given, in_path };

std::uint64_t now() { return trace::read_clock_ordered(settings().clock); }

/// False if there is nothing to note. Programs try each directory of PATH in turn.
bool note_launch(pid_t pid, std::uint64_t time, const char* name, Lookup lookup,
                 Strings environment) {
  const int saved_errno = errno;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  PathBuffer buffer;
  const char* path = lookup == Lookup::in_path ? find_in_path(name, buffer) : name;
  const bool noted =
      path != nullptr && access(path, X_OK) == 0 &&
      write(trace::Definition::exec, pid, time, obstacle_to(path, environment), path);
  pthread_setcancelstate(cancel_state, nullptr);
  errno = saved_errno;
  return noted;
}

template <class Exec>
int replace_image(const char* name, Lookup lookup, Strings environment, Exec exec) {
  const bool noted = start() && note_launch(process_id(), now(), name, lookup, environment);
  const int result = exec();
  if (noted) write(trace::Definition::exec_failed, process_id());
  return result;
}

int execute(const char* name, Lookup lookup, Strings arguments, Strings environment) {
  auto& real = lookup == Lookup::in_path ? real_execvpe : real_execve;
  return replace_image(name, lookup, environment,
                       [&] { return real(name, arguments, environment); });
}

/// The execl family: the arguments end with null, which the environment may follow.
int execute_list(const char* name, Lookup lookup, bool with_environment, const char* first,
                 va_list rest) {
  va_list counted;
  va_copy(counted, rest);
  std::size_t count = 1;
  for (const char* argument = first; argument != nullptr; ++count)
    argument = va_arg(counted, char*);
  va_end(counted);
  auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (std::size_t index = 1; index < count; ++index) arguments[index] = va_arg(rest, char*);
  return execute(name, lookup, arguments, with_environment ? va_arg(rest, Strings) : environ);
}

int spawn(Lookup lookup, pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
          const posix_spawnattr_t* attributes, Strings arguments, Strings environment) {
  auto& real = lookup == Lookup::in_path ? real_posix_spawnp : real_posix_spawn;
  if (!start()) return real(pid, name, actions, attributes, arguments, environment);
  const std::uint64_t time = now();
  pid_t child = 0;
  const int error = real(&child, name, actions, attributes, arguments, environment);
  if (error != 0) return error;
  if (pid != nullptr) *pid = child;
  note_launch(child, time, name, lookup, environment);
  return 0;
}

/// The shell's pid is not to be had, but a shell that inherits the recorder reports itself.
void note_shell() {
  if (start() && !keeps_recorder(environ)) {
    note_launch(0, now(), "/bin/sh", Lookup::as_given, environ);
  }
}

}  // namespace
}  // namespace accelscope::record

using namespace accelscope::record;

extern "C" {

ACCELSCOPE_EXPORT int execve(const char* path, Strings argv, Strings envp) noexcept {
  return execute(path, Lookup::as_given, argv, envp);
}

ACCELSCOPE_EXPORT int execv(const char* path, Strings argv) noexcept {
  return execute(path, Lookup::as_given, argv, environ);
}

ACCELSCOPE_EXPORT int execvp(const char* file, Strings argv) noexcept {
  return execute(file, Lookup::in_path, argv, environ);
}

ACCELSCOPE_EXPORT int execvpe(const char* file, Strings argv, Strings envp) noexcept {
  return execute(file, Lookup::in_path, argv, envp);
}

ACCELSCOPE_EXPORT int fexecve(int fd, Strings argv, Strings envp) noexcept {
  FixedText<32> path;
  path << "/proc/self/fd/" << fd;
  return replace_image(path.c_str(), Lookup::as_given, envp,
                       [&] { return real_fexecve(fd, argv, envp); });
}

#define ACCELSCOPE_LIST_HOOK(name, lookup, with_environment)                    \
  ACCELSCOPE_EXPORT int name(const char* path, const char* arg, ...) noexcept { \
    va_list rest;                                                               \
    va_start(rest, arg);                                                        \
    const int result = execute_list(path, lookup, with_environment, arg, rest); \
    va_end(rest);                                                               \
    return result;                                                              \
  }

ACCELSCOPE_LIST_HOOK(execl, Lookup::as_given, false)
ACCELSCOPE_LIST_HOOK(execle, Lookup::as_given, true)
ACCELSCOPE_LIST_HOOK(execlp, Lookup::in_path, false)

ACCELSCOPE_EXPORT int posix_spawn(pid_t* pid, const char* path,
                                  const posix_spawn_file_actions_t* actions,
                                  const posix_spawnattr_t* attributes, Strings argv, Strings envp) {
  return spawn(Lookup::as_given, pid, path, actions, attributes, argv, envp);
}

ACCELSCOPE_EXPORT int posix_spawnp(pid_t* pid, const char* file,
                                   const posix_spawn_file_actions_t* actions,
                                   const posix_spawnattr_t* attributes, Strings argv,
                                   Strings envp) {
  return spawn(Lookup::in_path, pid, file, actions, attributes, argv, envp);
}

ACCELSCOPE_EXPORT int system(const char* command) {
  note_shell();
  return real_system(command);
}

ACCELSCOPE_EXPORT FILE* popen(const char* command, const char* modes) {
  note_shell();
  return real_popen(command, modes);
}
}
