#include "formats/pytorch/snapshot.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/catalog_builder.h"
#include "formats/pytorch/pickle.h"
#include "symbols/libraries.h"
#include "trace/limits.h"

namespace accelscope::formats::pytorch {
namespace {

using Action = Entry::Action;
using Kind = Pickle::Kind;
using Value = Pickle::Value;
using trace::FrameKind;

constexpr std::uint64_t most_devices = 1024;
constexpr std::size_t longest_name = 4096;

constexpr std::array<std::pair<std::string_view, Action>, 8> actions{{
    {"alloc", Action::allocate},
    {"free_completed", Action::free},
    {"free", Action::free},
    {"segment_alloc", Action::add_segment},
    {"segment_free", Action::remove_segment},
    {"segment_map", Action::map},
    {"segment_unmap", Action::unmap},
    {"oom", Action::out_of_memory},
}};
constexpr std::array<std::string_view, 3> changes_nothing{"free_requested", "snapshot", "annotate"};

/// What a frame's `filename` and `line` are. All frames have the same keys.
enum class Place : std::uint8_t { python_line, native_line, module_offset };

Place place_of(std::string_view file, std::uint64_t line, std::string_view function) {
  constexpr std::array<std::string_view, 11> endings{".c", ".cc",  ".cpp", ".cxx", ".cu", ".cuh",
                                                     ".h", ".hpp", ".inc", ".tcc", ".S"};
  if (file.ends_with(".py")) return Place::python_line;
  if (line == 0 || file.empty() || file == "??" ||
      std::ranges::any_of(endings, [&](std::string_view each) { return file.ends_with(each); })) {
    return Place::native_line;
  }
  // What is left is a binary, or a script such as `torchrun`.
  const std::string_view name = base_name(file);
  const bool is_binary = name.ends_with(".so") || name.find(".so.") != std::string_view::npos ||
                         name.starts_with("python") || function == "??" ||
                         function.find("::") != std::string_view::npos;
  return is_binary ? Place::module_offset : Place::python_line;
}

/// "aten::add" for the dispatcher's frame "at::_ops::add_Tensor::call(...)"; else empty.
std::string operator_of(std::string_view function) {
  constexpr std::string_view lead = "at::_ops::";
  if (!function.starts_with(lead)) return {};
  function.remove_prefix(lead.size());
  std::string_view name = function.substr(0, function.find("::"));
  if (!function.substr(name.size()).starts_with("::call(")) return {};
  // An overload's name follows the operator's, and only one with a capital can be told from it.
  const std::size_t capital = name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  if (capital != std::string_view::npos && capital > 1) name = name.substr(0, capital - 1);
  return fmt::format("aten::{}", name);
}

/// The snapshot may have been taken on Windows.
bool is_library(std::string file) {
  std::ranges::replace(file, '\\', '/');
  return symbols::is_library_source(file);
}

/// Keeps the first error, which names its place as Python would index it.
class Decoder {
 public:
  explicit Decoder(const Pickle& pickle) : pickle_(pickle), visits_left_(pickle.file_bytes()) {}

  Result<Snapshot> run() {
    const Value root = pickle_.root();
    // `torch.cuda.memory_snapshot()` gives the segments alone.
    const auto bare = pickle_.items(root);
    const bool is_bare = !bare.empty() && has(bare.front(), "blocks");
    if (!is_bare && !has(root, "segments")) {
      return fail("is a pickle, but not a PyTorch memory snapshot, which has the key 'segments'");
    }
    each(is_bare ? bare : list(root, "segments"), "segments",
         [&](Value segment, std::size_t) { read_segment(segment); });
    each(list(root, "device_traces"), "device_traces", [&](Value history, std::size_t device) {
      if (pickle_.kind(history) != Kind::list) reject("", "is not a list");
      each(pickle_.items(history), "",
           [&](Value entry, std::size_t) { read_entry(entry, device); });
    });
    each(list(root, "external_annotations"), "external_annotations",
         [&](Value annotation, std::size_t) { read_annotation(annotation); });
    if (!state_) return fail(state_.error());
    if (unknown_entries_ != 0) {
      snapshot_.notes.push_back(fmt::format("skipped {} of an unknown kind, such as '{}'",
                                            count_of(unknown_entries_, "action"), unknown_action_));
    }
    if (!pickle_.items(pickle_.get(root, "host_segments")).empty())
      snapshot_.notes.emplace_back("the snapshot's pinned host memory is not read");
    if (pickle_.has_trailer())
      snapshot_.notes.emplace_back("the file goes on after the snapshot, and the rest is not read");
    return std::move(snapshot_);
  }

 private:
  [[nodiscard]] bool has(Value object, std::string_view key) const {
    return pickle_.get(object, key) != Value::none;
  }

  void reject(std::string_view key, std::string_view why) {
    if (!state_) return;
    std::string place;
    for (const auto& [name, index] : path_)
      place += fmt::format("{}{}[{}]", place.empty() || name.empty() ? "" : ".", name, index);
    state_ = fail("is not a sound memory snapshot: {}{}{} {}", place,
                  place.empty() || key.empty() ? "" : ".", key, why);
  }

  /// A sound snapshot shares only frames, so it has more bytes than there is to visit.
  template <class Visit>
  void each(std::span<const Value> values, std::string_view name, Visit visit) {
    path_.emplace_back(name, 0);
    for (std::size_t index = 0; index < values.size() && state_; ++index) {
      path_.back().second = index;
      if (visits_left_-- == 0) reject("", "repeats what came before, over and over");
      visit(values[index], index);
    }
    path_.pop_back();
  }

  std::span<const Value> list(Value object, std::string_view key) {
    const Value value = pickle_.get(object, key);
    if (value != Value::none && pickle_.kind(value) != Kind::list) reject(key, "is not a list");
    return pickle_.items(value);
  }

  std::uint64_t number(Value object, std::string_view key,
                       std::optional<std::uint64_t> otherwise = {}) {
    const Value value = pickle_.get(object, key);
    const auto found = value == Value::none ? otherwise : pickle_.number(value);
    if (!found || *found > INT64_MAX)
      reject(key, value == Value::none ? "is missing" : "is not a whole number from 0 to 2**63");
    return found.value_or(0);
  }

  std::string_view text(Value object, std::string_view key) {
    const Value value = pickle_.get(object, key);
    if (pickle_.kind(value) != Kind::text)
      reject(key, value == Value::none ? "is missing" : "is not text");
    return pickle_.text(value).substr(0, longest_name);
  }

  std::uint64_t time_of(Value object) {
    const std::uint64_t microseconds = pickle_.number(pickle_.get(object, "time_us")).value_or(0);
    return microseconds <= INT64_MAX / 1000 ? microseconds * 1000 : 0;
  }

  Device& device(std::uint64_t number) {
    if (number >= most_devices) reject("", fmt::format("is on device {}", number));
    return snapshot_.devices[static_cast<std::int32_t>(number % most_devices)];
  }

  struct Frame {
    trace::FrameRow row;
    StringId operator_name = StringId::none;
    bool is_allocators = false;
  };

  Frame frame_of(Value object) {
    if (const auto known = frames_.find(object); known != frames_.end()) return known->second;
    const std::string_view file = text(object, "filename");
    const std::string_view function = text(object, "name");
    const std::uint64_t line = pickle_.number(pickle_.get(object, "line")).value_or(0);
    const Place place = place_of(file, line, function);
    const bool native = place != Place::python_line;
    // Even in the user's own extension, their Python line says more.
    Frame frame{{.kind = native ? FrameKind::native : FrameKind::python,
                 .library = native || is_library(std::string(file)),
                 .function = builder_.string(function == "??" ? "" : function)},
                builder_.string(native ? operator_of(function) : ""),
                native && function.starts_with("c10::cuda::CUDACachingAllocator::")};
    if (place == Place::module_offset) {
      frame.row.module = builder_.module(file);
      frame.row.offset = line;
    } else {
      frame.row.file = builder_.string(file == "??" ? "" : file);
      frame.row.line = static_cast<std::uint32_t>(line);
    }
    return frames_[object] = frame;
  }

  StackId stack_of(Value object) {
    const Value key = pickle_.get(object, "frames");
    if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
    if (pickle_.items(key).size() > trace::most_stack_frames)
      reject("frames", fmt::format("has more than {}", format_count(trace::most_stack_frames)));
    std::vector<Frame> frames;
    each(list(object, "frames"), "frames",
         [&](Value frame, std::size_t) { frames.push_back(frame_of(frame)); });
    // Every native stack ends in the allocator and the unwinder. Ours end with the operator that
    // the innermost Python frame called, or else with the allocator's caller.
    std::size_t first_kept = 0;
    StringId operator_name = StringId::none;
    for (std::size_t index = 0; index < frames.size(); ++index) {
      const Frame& frame = frames[index];
      if (frame.row.kind == FrameKind::python) break;
      if (frame.operator_name != StringId::none) operator_name = frame.operator_name;
      if (frame.operator_name != StringId::none || frame.is_allocators) first_kept = index + 1;
    }
    StackId stack = StackId::none;
    for (std::size_t end = frames.size(); end != first_kept; --end) {
      const trace::FrameRow& frame = frames[end - 1].row;
      if (frame.function != StringId::none || frame.file != StringId::none || frame.module != 0)
        stack = builder_.push(stack, frame);
    }
    if (operator_name != StringId::none)
      stack = builder_.push(stack, {.kind = FrameKind::operation, .function = operator_name});
    return stacks_[key] = stack;
  }

  void read_segment(Value segment) {
    Device& owner = device(number(segment, "device", 0));
    const Address start = number(segment, "address");
    const std::uint64_t bytes = number(segment, "total_size");
    if (!owner.segments.try_emplace(start, bytes, number(segment, "is_expandable", 0) != 0).second)
      reject("address", "is that of another segment");
    Address reached = start;
    each(list(segment, "blocks"), "blocks", [&](Value block, std::size_t) {
      const Address address = number(block, "address", reached);
      const std::uint64_t size = number(block, "size");
      if (address < reached || address + size > start + bytes)
        reject("", "overlaps another block, or leaves its segment");
      reached = address + size;
      if (text(block, "state") == "inactive") return;
      // Before PyTorch 2.1 a block had its frames in a history of its own.
      const auto history = list(block, "history");
      const Value origin = history.empty() ? block : history.front();
      const std::uint64_t requested =
          number(block, "requested_size", number(origin, "real_size", size));
      owner.blocks[address] = {std::min(requested, size), stack_of(origin)};
    });
  }

  void read_entry(Value object, std::size_t device_number) {
    const std::string_view name = text(object, "action");
    const auto* known =
        std::ranges::find(actions, name, [](const auto& each) { return each.first; });
    if (known == actions.end()) {
      if (std::ranges::count(changes_nothing, name) == 0 && unknown_entries_++ == 0)
        unknown_action_ = name;
      return;
    }
    Entry entry{.action = known->second,
                .stack = stack_of(object),
                .bytes = number(object, "size"),
                .unix_ns = time_of(object)};
    if (entry.action == Action::out_of_memory) {
      entry.device_free = pickle_.number(pickle_.get(object, "device_free"));
    } else {
      entry.address = number(object, "addr");
    }
    device(device_number).history.push_back(entry);
  }

  void read_annotation(Value object) {
    const std::string_view stage = pickle_.text(pickle_.get(object, "stage"));
    if (stage != "START" && stage != "END") return;
    snapshot_.annotations.push_back(
        {stage == "START", builder_.string(text(object, "name")), time_of(object)});
  }

  const Pickle& pickle_;
  std::uint64_t visits_left_;
  Snapshot snapshot_;
  CatalogBuilder builder_{snapshot_.catalog};
  boost::unordered_flat_map<Value, Frame> frames_;
  boost::unordered_flat_map<Value, StackId> stacks_;
  std::vector<std::pair<std::string_view, std::size_t>> path_;
  std::uint64_t unknown_entries_ = 0;
  std::string_view unknown_action_;
  Result<> state_;
};

}  // namespace

bool is_pickle(const Path& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return false;
  const auto file = File::open(path, O_RDONLY);
  std::array<char, 2> start{};
  return file && file->read_object(0, start) && Pickle::is_start(bytes_of(start));
}

Result<Snapshot> read_snapshot(const Path& path) {
  const auto file = File::open(path, O_RDONLY);
  if (!file) return fail(file.error());
  const std::uint64_t size = file->size();
  if (size > most_file_bytes) {
    return fail("{} has {}, and snapshots are read up to {}; record it with a lower max_entries",
                path.string(), format_bytes(size), format_bytes(most_file_bytes));
  }
  std::string bytes(size, '\0');
  bytes.resize(file->read_at(0, bytes.data(), bytes.size()));
  return Pickle::parse(std::move(bytes), most_value_bytes)
      .and_then([](const Pickle& pickle) { return Decoder(pickle).run(); })
      .map_error([&](const Error& error) { return Error{path.string() + " " + error.message}; });
}

}  // namespace accelscope::formats::pytorch
