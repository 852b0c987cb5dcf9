// Calls that register and launch kernels. Their pointers are the suspect program's, so nothing is
// read through one directly.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/ascend/check/kernels.h"
#include "backends/ascend/check/launch_decoder.h"
#include "backends/ascend/check/process.h"
#include "check/per_process.h"

namespace accelscope::ascend {
namespace {

using check::process_sink;
using device::read_own_memory;

constexpr Word most_file_bytes = Word{512} << 20U;
constexpr Word most_argument_bytes = Word{1} << 20U;
constexpr Word most_words = Word{1} << 16U;

/// `rtDevBinary_t`.
struct Binary {
  std::uint32_t magic;
  std::uint32_t version;
  Address image;
  Word bytes;
};

/// `rtArgsEx_t`.
struct Arguments {
  Address values;
  Address placeholders;
  std::uint32_t bytes;
  Placeholder tiling;
  std::uint16_t placeholder_count;
  std::uint8_t has_tiling;
};

Kernels& kernels() { return check::per_process<Kernels>(); }

template <class Container>
std::optional<Container> read_list(Address from, Word count, Word most) {
  if (count > most) return std::nullopt;
  Container items;
  items.resize(count);
  if (!read_own_memory(from, std::as_writable_bytes(std::span(items)))) return std::nullopt;
  return items;
}

template <class Value>
std::optional<Value> read_value(Address from) {
  const auto one = read_list<std::vector<Value>>(from, 1, 1);
  return one ? std::optional(one->front()) : std::nullopt;
}

/// Empty if it is no text.
std::string read_text(Address from) {
  constexpr Word step = 256;
  std::string text;
  while (text.size() < 16 * step) {
    const auto part = read_list<std::string>(from, step - from % step, step);
    if (!part) return "";
    const std::size_t end = part->find('\0');
    text += part->substr(0, end);
    if (end != std::string::npos) break;
    from += part->size();
  }
  return text;
}

std::optional<std::string> read_kernel_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  struct stat status{};
  const bool fits =
      fstat(file, &status) == 0 && static_cast<Word>(status.st_size) <= most_file_bytes;
  std::string image(fits ? status.st_size : 0, '\0');
  const bool whole = fits && read(file, image.data(), image.size()) == status.st_size;
  close(file);
  return whole ? std::optional(std::move(image)) : std::nullopt;
}

void add_file(Word handle, const std::optional<std::string>& image, bool is_mixed = false) {
  KernelFile file = image ? KernelFile::parse(*image) : KernelFile{.damage = "it cannot be read"};
  file.is_mixed = is_mixed;
  kernels().add_file(handle, std::move(file));
}

Status register_binary(const Interception& call, Address described, const Word* out) {
  constexpr std::uint32_t mixed = 0x4355'4245;
  const Status status = pass_on(call, described, out);
  const auto binary = read_value<Binary>(described);
  if (status == 0 && call.outermost && binary && out != nullptr) {
    add_file(*out, read_list<std::string>(binary->image, binary->bytes, most_file_bytes),
             binary->magic == mixed);
  }
  return status;
}

Status load_data(const Interception& call, Address image, Word bytes, Word options,
                 const Word* out) {
  const Status status = pass_on(call, image, bytes, options, out);
  if (status == 0 && out != nullptr)
    add_file(*out, read_list<std::string>(image, bytes, most_file_bytes));
  return status;
}

Status load_file(const Interception& call, Address path, Word options, const Word* out) {
  const Status status = pass_on(call, path, options, out);
  if (status == 0 && out != nullptr) add_file(*out, read_kernel_file(read_text(path)));
  return status;
}

Status register_function(const Interception& call, Word binary, Word stub, Address name,
                         Address symbol, unsigned mode) {
  const Status status = pass_on(call, binary, stub, name, symbol, mode);
  if (status == 0)
    kernels().add_function(stub, binary, {.name = read_text(name), .symbol = read_text(symbol)});
  return status;
}

Status get_function(const Interception& call, Word binary, Address name, const Word* out) {
  const Status status = pass_on(call, binary, name, out);
  if (status == 0 && out != nullptr)
    kernels().add_function(*out, binary, {.name = read_text(name)});
  return status;
}

Status get_function_by_entry(const Interception& call, Word binary, Word entry, const Word* out) {
  const Status status = pass_on(call, binary, entry, out);
  if (status == 0 && out != nullptr) kernels().add_function(*out, binary, {.key = entry});
  return status;
}

Status set_size_info(const Interception& call, Address info) {
  // The second word says how many follow it.
  const Address words = read_value<Address>(info).value_or(0);
  const auto head = read_value<std::array<Word, 2>>(words);
  const Word count = head ? 2 + ((*head)[1] & UINT32_MAX) : 0;
  kernels().set_size_info(
      read_list<std::vector<Word>>(words, count, most_words).value_or(std::vector<Word>()));
  return pass_on(call, info);
}

void* get_size_array(const Interception& call, std::uint32_t words, const Word* key) {
  void* array = pass_on<void*>(call, words, key);
  if (array != nullptr && key != nullptr)
    kernels().add_size_array(*key, {reinterpret_cast<Address>(array), words});
  return array;
}

std::optional<std::vector<Word>> dynamic_sizes(Word key) {
  const auto array = kernels().size_array(key);
  return array ? read_list<std::vector<Word>>(array->at, array->words, most_words) : std::nullopt;
}

Chip find_chip(const DriverFunctions& functions) {
  std::array<char, 128> text{};
  functions.chip_name(text.data(), text.size() - 1);
  const std::string_view name = text.data();
  if (name.starts_with("Ascend310P")) return Chip::ascend_310p;
  return name.starts_with("Ascend950") ? Chip::ascend_950 : Chip::other;
}

/// One launch, as its call describes it.
struct Pending {
  Kernels::Function function;
  Word stream = 0;
  Address code_start = 0;
  std::optional<RawLaunch> raw;  ///< Nothing if the call does not show its arguments.
  bool is_unreadable = false;

  void read_arguments(Address values, Word bytes, Address placeholders = 0, Word count = 0) {
    auto arguments = read_list<std::string>(values, bytes, most_argument_bytes);
    auto list = read_list<std::vector<Placeholder>>(placeholders, count, most_words);
    is_unreadable = !arguments || !list;
    if (!is_unreadable) raw = {std::move(*arguments), std::move(*list)};
  }

  void read_runtime_arguments(Address described) {
    const auto arguments = read_value<Arguments>(described);
    is_unreadable = !arguments;
    if (!arguments) return;
    read_arguments(arguments->values, arguments->bytes, arguments->placeholders,
                   arguments->placeholder_count);
    if (raw && arguments->has_tiling != 0) raw->tiling = arguments->tiling;
  }
};

void complain(const Pending& pending, std::string_view problem) {
  process_sink().note(fmt::format("a launch of {} was not wholly decoded: {}",
                                  check::quoted_kernel(pending.function.name), problem));
}

void decode_into(check::LaunchRequest& request, Pending& pending, Driver& driver,
                 const DriverFunctions& functions) {
  RawLaunch& raw = *pending.raw;
  raw.file = pending.function.file.get();
  raw.kernel = pending.function.info();
  raw.dynamic_sizes = dynamic_sizes;
  raw.code_start = pending.code_start;
  raw.chip = find_chip(functions);
  if (functions.overflow_buffer(&raw.overflow_buffer) != 0 &&
      functions.acl_overflow_buffer(&raw.overflow_buffer) != 0)
    raw.overflow_buffer = 0;
  raw.read_device = [&](Address from, std::span<std::byte> to) {
    const auto is_there = [&](Address at) { return driver.locate(at) == Driver::Location::device; };
    return !driver.is_capturing(pending.stream) && is_there(from) &&
           is_there(from + to.size() - 1) && driver.wait_for(pending.stream).status == 0 &&
           driver.read(from, 0, to);
  };
  DecodedLaunch decoded = decode(raw);
  if (raw.file != nullptr && !raw.file->damage.empty())
    complain(pending, "its file is damaged: " + raw.file->damage);
  for (const std::string& problem : decoded.problems) complain(pending, problem);
  request.scope = std::move(decoded.scope);
  request.slots = std::move(decoded.unsized);
}

template <class... All>
Status launch(const Interception& call, Pending pending, All... arguments) {
  Process& process = Process::get();
  Driver driver = process.driver(call);
  check::LaunchRequest request{.kernel = pending.function.name, .stream = pending.stream};
  auto size_info = kernels().take_size_info();
  if (pending.is_unreadable) complain(pending, "its arguments cannot be read, or are too many");
  if (pending.raw) {
    pending.raw->size_info = std::move(size_info);
    decode_into(request, pending, driver, process.functions(call));
  }
  const auto [status, waited] =
      process.checks.launch(driver, request, [&] { return pass_on(call, arguments...); });
  // Our wait has taken the error that the program's own would have been told of.
  return status != 0 ? status : waited;
}

Pending by_stub(const Interception& call, Word stub, Word stream) {
  Pending pending{kernels().function(stub), stream};
  std::uint32_t prefetch = 0;
  if (Process::get().functions(call).code_start(0, 0, stub, 0, &pending.code_start, &prefetch) != 0)
    pending.code_start = 0;
  return pending;
}

Pending by_function(const Interception& call, Word function, Word stream) {
  const DriverFunctions& functions = Process::get().functions(call);
  Pending pending{kernels().function(function), stream};
  if (std::array<char, 1024> name{};
      pending.function.name.empty() &&
      functions.function_name(function, name.size() - 1, name.data()) == 0)
    pending.function.name = name.data();
  Address cube = 0;
  if (Address vector = 0; functions.function_start(function, &cube, &vector) == 0)
    pending.code_start = cube != 0 ? cube : vector;
  return pending;
}

Status launch_plain(const Interception& call, Word stub, unsigned blocks, Address values,
                    unsigned bytes, Word shared, Word stream) {
  if (!call.outermost) return pass_on(call, stub, blocks, values, bytes, shared, stream);
  Pending pending = by_stub(call, stub, stream);
  pending.read_arguments(values, bytes);
  return launch(call, std::move(pending), stub, blocks, values, bytes, shared, stream);
}

template <class... Rest>
Status launch_stub(const Interception& call, Word stub, unsigned blocks, Address described,
                   Word shared, Word stream, Rest... rest) {
  if (!call.outermost) return pass_on(call, stub, blocks, described, shared, stream, rest...);
  Pending pending = by_stub(call, stub, stream);
  pending.read_runtime_arguments(described);
  return launch(call, std::move(pending), stub, blocks, described, shared, stream, rest...);
}

Status launch_key(const Interception& call, Word binary, Word key, unsigned blocks,
                  Address described, Word shared, Word stream, Word options) {
  if (!call.outermost)
    return pass_on(call, binary, key, blocks, described, shared, stream, options);
  const char* name = device::services().ascend_kernel_name(binary, key);
  Pending pending{{kernels().file(binary), name != nullptr ? name : "", "", key}, stream};
  std::uint32_t prefetch = 0;
  if (Process::get().functions(call).code_start(binary, key, 0, 1, &pending.code_start,
                                                &prefetch) != 0)
    pending.code_start = 0;
  pending.read_runtime_arguments(described);
  return launch(call, std::move(pending), binary, key, blocks, described, shared, stream, options);
}

/// These arguments are usually on the device already.
Pending with_packed_arguments(const Interception& call, Word function, Address values, Word bytes,
                              Word stream) {
  Pending pending = by_function(call, function, stream);
  Driver driver = Process::get().driver(call);
  if (bytes == 0 || bytes > most_argument_bytes ||
      driver.locate(values) != Driver::Location::device) {
    pending.read_arguments(values, bytes);
  } else if (!driver.is_capturing(stream)) {
    std::string arguments(bytes, '\0');
    pending.is_unreadable = driver.locate(values + bytes - 1) != Driver::Location::device ||
                            driver.wait_for(stream).status != 0 ||
                            !driver.read(values, 0, std::as_writable_bytes(std::span(arguments)));
    if (!pending.is_unreadable) pending.raw = {std::move(arguments)};
  }
  return pending;
}

Status acl_launch(const Interception& call, Word function, unsigned blocks, Address values,
                  Word bytes, Word stream) {
  return launch(call, with_packed_arguments(call, function, values, bytes, stream), function,
                blocks, values, bytes, stream);
}

Status acl_launch_v2(const Interception& call, Word function, unsigned blocks, Address values,
                     Word bytes, Word options, Word stream) {
  return launch(call, with_packed_arguments(call, function, values, bytes, stream), function,
                blocks, values, bytes, options, stream);
}

Status acl_launch_host(const Interception& call, Word function, unsigned blocks, Word stream,
                       Word options, Address values, Word bytes, Address placeholders, Word count) {
  Pending pending = by_function(call, function, stream);
  pending.read_arguments(values, bytes, placeholders, count);
  if (pending.raw) pending.raw->is_acl = true;
  return launch(call, std::move(pending), function, blocks, stream, options, values, bytes,
                placeholders, count);
}

/// Its arguments are behind a handle, or have no length.
template <class... Rest>
Status acl_launch_opaque(const Interception& call, Word function, unsigned blocks, Word stream,
                         Rest... rest) {
  return launch(call, by_function(call, function, stream), function, blocks, stream, rest...);
}

Status launch_on_cpu(const Interception& call, unsigned type, Address name, unsigned blocks,
                     Word values, Word shared, Word stream, unsigned flags) {
  if (!call.outermost) return pass_on(call, type, name, blocks, values, shared, stream, flags);
  return launch(call, {{.name = read_text(name)}, stream}, type, name, blocks, values, shared,
                stream, flags);
}

Status launch_graph(const Interception& call, Word model, Word stream) {
  return launch(call, {{.name = std::string(check::graph_name)}, stream}, model, stream);
}

Status begin_capture(const Interception& call, Word stream, int mode) {
  const Status status = pass_on(call, stream, mode);
  if (status == 0) Process::get().checks.set_capturing(stream, true);
  return status;
}

Status end_capture(const Interception& call, Word stream, Word model) {
  const Status status = pass_on(call, stream, model);
  Process::get().checks.set_capturing(stream, Process::get().driver(call).is_capturing(stream));
  return status;
}

}  // namespace

std::vector<device::Interceptor> launch_interceptors() {
  return {{"rtDevBinaryRegister", register_binary},
          {"rtRegisterAllKernel", register_binary},
          {"aclrtBinaryLoadFromData", load_data},
          {"aclrtBinaryLoadFromFile", load_file},
          {"rtFunctionRegister", register_function},
          {"aclrtBinaryGetFunction", get_function},
          {"aclrtBinaryGetFunctionByEntry", get_function_by_entry},
          {"rtSetExceptionExtInfo", set_size_info},
          {"AdumpGetDFXInfoAddrForDynamic", get_size_array},
          {"rtKernelLaunch", launch_plain},
          {"rtKernelLaunchWithFlag", launch_stub<unsigned>},
          {"rtKernelLaunchWithFlagV2", launch_stub<unsigned, Word>},
          {"rtKernelLaunchWithHandle", launch_key},
          {"rtKernelLaunchWithHandleV2", launch_key},
          {"rtAicpuKernelLaunchExWithArgs", launch_on_cpu},
          {"aclrtLaunchKernel", acl_launch},
          {"aclrtLaunchKernelV2", acl_launch_v2},
          {"aclrtLaunchKernelWithHostArgs", acl_launch_host},
          {"aclrtLaunchKernelWithConfig", acl_launch_opaque<Word, Word, Word>},
          {"aclrtLaunchKernelWithArgsArray", acl_launch_opaque<Word, Word>},
          {"aclmdlRIExecuteAsync", launch_graph},
          {"aclmdlRICaptureBegin", begin_capture},
          {"aclmdlRICaptureEnd", end_capture}};
}

}  // namespace accelscope::ascend
