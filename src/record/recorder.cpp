#include "record/recorder.h"

#include <sys/file.h>

#include <cstdlib>
#include <cstring>

#include "record/facts.h"
#include "record/loader_lock.h"
#include "record/rank.h"
#include "record/recording.h"
#include "trace/checksum.h"

namespace accelscope::record {

constinit Recorder the_recorder;
constinit thread_local ThreadSlot this_thread;

namespace {

using Phase = Recorder::Phase;
using trace::Definition;

constexpr std::size_t max_pools = 1024;
constexpr std::size_t max_pool_name_bytes = 200;

constinit Facts facts;
constinit std::array<std::uint64_t, max_pools> pool_keys{};
constinit std::size_t pool_count = 0;

trace::ControlBlock* map_control(std::string_view directory) {
  PathText path;
  path << directory << "/" << trace::control_file_name;
  const Descriptor file(path.c_str(), O_RDWR);
  trace::ControlBlock copy;
  if (file.read_at(0, &copy, sizeof copy) != sizeof copy) return nullptr;
  if (copy.file.magic != trace::control_magic || copy.file.version != trace::format_version) {
    return nullptr;
  }
  // Held through the mapping, this tells `ctl` that someone is listening.
  system_call(SYS_flock, file.number(), LOCK_SH);
  const long pages = system_call(SYS_mmap, nullptr, sizeof copy, PROT_READ | PROT_WRITE, MAP_SHARED,
                                 file.number(), 0);
  return pages < 0 ? nullptr : reinterpret_cast<trace::ControlBlock*>(pages);
}

void tell_of_object(const LoadedObject& object) { tell_backends(&Backend::on_object, object); }

void open_image(ProcessState& process, bool forked) {
  const std::lock_guard guard(process.lock);
  if (process.opened) return;
  process.pid = process_id();
  process.file.create(the_recorder.directory.view(), *the_recorder.control, forked);
  process.tables.definitions.open(process.file);
  process.tables.code.open(process.tables.definitions, tell_of_object);
  facts.for_each([&](std::string_view fact) { process.tables.definitions.write_encoded(fact); });
  process.opened = true;
}

bool attach() {
  const char* directory = std::getenv(trace::directory_variable);
  if (directory == nullptr) return false;
  Recorder& recorder = the_recorder;
  recorder.directory << directory;
  recorder.control = map_control(recorder.directory.view());
  if (recorder.control == nullptr) return false;
  recorder.process = static_cast<ProcessState*>(map_process_pages(sizeof(ProcessState)));
  if (recorder.process == nullptr) return false;
  // Made early, the key is among the first 32, whose values pthread_setspecific never allocates.
  if (pthread_key_create(&recorder.exit_key, on_thread_exit) != 0) return false;
  recorder.settings = recorder.control->settings;
  open_image(*recorder.process, false);
  note_launchers();
  tell_backends(&Backend::on_start);
  LoadedObject::find_if([](const LoadedObject& object) {
    tell_of_object(object);
    return false;
  });
  return true;
}

template <class... Fields>
void add_fact_locked(ProcessState& process, const Fields&... fields) {
  const std::string_view record = facts.add(fields...);
  if (!record.empty()) process.tables.definitions.write_encoded(record);
}

template <class... Fields>
void add_fact(const Fields&... fields) {
  const ScopedActivity activity(Activity::recording);
  if (activity.interrupts_recorder()) return;
  ProcessState& process = open_process();
  const std::lock_guard guard(process.lock);
  add_fact_locked(process, fields...);
}

void after_fork_in_child() {
  free_loader_lock();
  ProcessState& process = *the_recorder.process;
  if (process.opened && process.pid != process_id()) {
    // Kernels before 4.14 do not wipe pages at a fork.
    std::memset(static_cast<void*>(&process), 0, sizeof process);
    this_thread.state = nullptr;
  }
  const ScopedActivity activity(Activity::recording);
  open_process();
}

/// What cannot be done from inside `malloc`, which libc may call with its own locks held.
[[gnu::constructor]] void finish_starting() {
  if (!start()) return;
  find_loader_lock();
  pthread_atfork(nullptr, nullptr, after_fork_in_child);
}

}  // namespace

bool start_slowly() {
  // The loader allocates before libc has been given the environment.
  if (environ == nullptr && program_invocation_name[0] == '\0') return false;
  Phase phase = the_recorder.phase.load();
  if (phase != Phase::unstarted ||
      !the_recorder.phase.compare_exchange_strong(phase, Phase::starting)) {
    return phase == Phase::started;
  }
  const bool attached = forward(attach);
  the_recorder.phase.store(attached ? Phase::started : Phase::absent, std::memory_order_release);
  if (attached) {
    const ScopedActivity activity(Activity::program);
    tell_backends(&Backend::on_started);
  }
  return attached;
}

ProcessState& open_process() {
  ProcessState& process = *the_recorder.process;
  if (!process.opened) open_image(process, true);
  return process;
}

bool is_recording() {
  return start() && the_recorder.wants_events() && open_process().file.is_writable();
}

void set_recording(bool on) {
  if (!start()) return;
  const std::uint32_t command = trace::shared(the_recorder.control->command).load();
  the_recorder.own_command = (command & ~1U) | (on ? 1U : 0U);
  const Recording marks_the_change;
}

FixedText<256> user_pool_name(std::string_view name) {
  constexpr std::array<std::string_view, 12> taken{
      "",          "host",        "torch.cpu",     "torch.cuda",
      "torch.npu", "ascend",      "ascend.manual", "ascend.pinned",

      "cuda",      "cuda.pinned", "opencl",        "opencl.views"};
  FixedText<256> text;
  text << (std::ranges::find(taken, name) != taken.end() ? "user." : "") << name;
  return text;
}

PoolId open_pool(const PoolKind& kind, std::int32_t device) {
  const std::string_view name(kind.name.data(), std::min(kind.name.size(), max_pool_name_bytes));
  const std::uint64_t key =
      XXH3_64bits_withSeed(name.data(), name.size(), static_cast<std::uint32_t>(device));
  const ScopedActivity activity(Activity::recording);
  if (activity.interrupts_recorder()) return PoolId::none;
  ProcessState& process = open_process();
  const std::lock_guard guard(process.lock);
  const auto index = static_cast<std::size_t>(
      std::find(pool_keys.begin(), pool_keys.begin() + pool_count, key) - pool_keys.begin());
  if (index == max_pools) {
    add_fact_locked(process, Definition::note, "pools after the first 1,024 were not recorded");
    return PoolId::none;
  }
  const auto pool = static_cast<PoolId>(index + 1);
  if (index == pool_count) {
    add_fact_locked(process, Definition::pool, pool, name,
                    trace::zigzag(static_cast<std::uint64_t>(device)), kind.host_memory,
                    kind.family, kind.parent);
    pool_keys[pool_count++] = key;
  }
  return pool;
}

void note_bypass(PoolId pool, std::string_view reason) {
  add_fact(Definition::bypass, pool, reason);
}

void note(std::string_view text) { add_fact(Definition::note, text); }

void note_component(std::string_view name, std::string_view version, std::string_view path,
                    std::string_view lacks) {
  add_fact(Definition::component, name, version, path, lacks);
}

void note_launcher_variable(std::string_view name, std::int32_t value) {
  add_fact(Definition::rank, name, value);
}

void adopt_interpreter(const Interpreter& interpreter, const LoadedObject& object) {
  the_recorder.interpreter_code = object.segment(PT_DYNAMIC);
  the_recorder.interpreter.store(&interpreter, std::memory_order_release);
  const bool has_python_stacks =
      settings().stacks != trace::StackMode::none && settings().stacks != trace::StackMode::native;
  the_recorder.watches_sites =
      interpreter.attend != nullptr && settings().search_milliseconds != 0 && has_python_stacks;
}

bool is_any_block_moving() {
  const ThreadState* state = the_recorder.process->made;
  while (state != nullptr && !state->moving_block) state = state->next_made;
  return state != nullptr;
}

void note_exit(int status, ExitContext context) {
  if (!start()) return;
  // After vfork, this memory and so this state are still the parent's.
  const ProcessState& process = *the_recorder.process;
  trace::RawHeader* header = process.file.header();
  if (header == nullptr || process.pid != process_id()) return;
  if (trace::shared(header->exited).load() != 0) return;
  // `_exit` may come from a signal handler that interrupted a hook.
  if (this_thread.activity == Activity::program) {
    if (Recording recording; recording) recording.sample_resident_size();
    context.may_list_objects = context.may_list_objects && header->forked == 0;
    tell_backends(&Backend::on_exit, context);
  }
  header->exit_status = status & 0xff;
  trace::shared(header->exited).store(1);
}

}  // namespace accelscope::record
