#include "backends/ascend/check/launch_decoder.h"

#include <algorithm>
#include <array>

#include "backends/ascend/check/size_info.h"
#include "backends/ascend/elf_view.h"

namespace accelscope::ascend {
namespace {

using check::LaunchRange;
using Form = Parameter::Form;
using Role = Parameter::Role;
using Word = std::uint64_t;

constexpr Word slot_bytes = sizeof(Word);
constexpr Word overflow_bytes = 512;
constexpr Word most_list_words = Word{1} << 16U;

/// The start of HCCL's context for a kernel that also communicates.
struct Mc2Context {
  static constexpr Word bytes = 8888;
  static constexpr Word multi_host_offset = 8872;

  Address workspace;
  Word workspace_bytes;
  std::uint32_t rank;
  std::uint32_t ranks;
  Word window_bytes;
  std::array<Address, 32> windows_in;
  std::array<Address, 32> windows_out;
};

const char* name_of(Role role) {
  constexpr std::array names{"tensor", "tensor", "input", "output",   "workspace", "log",  "mc2",
                             "tiling", "l1",     "l2",    "overflow", "ffts",      "shape"};
  return static_cast<std::size_t>(role) < names.size() ? names.at(static_cast<std::size_t>(role))
                                                       : "other";
}

/// One range for each address: the longest, under the name that it was first seen by.
std::vector<LaunchRange> without_duplicates(const std::vector<LaunchRange>& ranges) {
  std::vector<LaunchRange> kept;
  std::map<Address, std::size_t> rows;
  for (const LaunchRange& range : ranges) {
    if (range.address == 0 || range.bytes == 0) continue;
    const auto [row, added] = rows.try_emplace(range.address, kept.size());
    if (added) kept.push_back(range);
    kept[row->second].bytes = std::max(kept[row->second].bytes, range.bytes);
  }
  return kept;
}

class Decoder {
 public:
  explicit Decoder(const RawLaunch& launch) : launch_(launch) {}

  DecodedLaunch decode() {
    choose_signature();
    keep_sound_placeholders();
    find_tiling();
    apply_dynamic_sizes();
    if (signature_) {
      add_arguments();
    } else {
      add_unsized_slots();
    }
    add_runtimes_ranges();
    check::LaunchScope& scope = decoded_.scope;
    scope.sized = signature_.has_value();
    scope.arguments.insert(scope.arguments.end(), members_.begin(), members_.end());
    scope.arguments = without_duplicates(scope.arguments);
    scope.granted = without_duplicates(scope.granted);
    return std::move(decoded_);
  }

 private:
  void complain(std::string problem) { decoded_.problems.push_back(std::move(problem)); }

  [[nodiscard]] std::optional<Word> word_at(Word offset) const {
    return record_at<Word>(slice(launch_.arguments, offset, slot_bytes), 0);
  }

  [[nodiscard]] Word offset_of(std::size_t argument) const {
    return (skipped_ + argument) * slot_bytes;
  }

  [[nodiscard]] const Placeholder* placeholder_at(Word offset) const {
    const auto found = inline_data_.find(offset);
    return found != inline_data_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] Parameter* parameter_at(Word offset) {
    const Word argument = offset / slot_bytes - skipped_;
    return signature_ && argument < signature_->size() ? &(*signature_)[argument] : nullptr;
  }

  void choose_signature() {
    const KernelInfo* kernel = launch_.kernel;
    const bool is_mixed = (launch_.file != nullptr && launch_.file->is_mixed) ||
                          (kernel != nullptr && kernel->is_mixed);
    skipped_ = is_mixed && launch_.chip == Chip::other ? 1 : 0;
    if (kernel != nullptr) signature_ = kernel->parameters;
    if (signature_ && !signature_->empty() && signature_->front().role == Role::ffts) {
      signature_->erase(signature_->begin());
      skipped_ = 1;
    }
    if (!launch_.size_info) return;
    auto stated = parse_size_info(*launch_.size_info);
    if (!stated) return complain(stated.error().message);
    // The table has this launch's sizes, and only the file says what each argument is for.
    const std::size_t known =
        signature_ && stated->skipped_slots == skipped_ ? signature_->size() : 0;
    for (std::size_t index = 0; index < std::min(known, stated->parameters.size()); ++index) {
      Role& role = stated->parameters[index].role;
      if (role == Role::general) role = (*signature_)[index].role;
    }
    skipped_ = stated->skipped_slots;
    signature_ = std::move(stated->parameters);
    has_stated_sizes_ = true;
  }

  bool keep_if_sound(const Placeholder& each, std::string_view what) {
    if (word_at(each.address_offset) && each.data_offset <= launch_.arguments.size()) {
      inline_data_[each.address_offset] = each;
      return true;
    }
    complain(fmt::format("its {} lies outside its arguments", what));
    return false;
  }

  void keep_sound_placeholders() {
    for (const Placeholder& each : launch_.placeholders) keep_if_sound(each, "inline data");
  }

  void find_tiling() {
    if (launch_.tiling && keep_if_sound(*launch_.tiling, "tiling data")) tiling_ = launch_.tiling;
    if (launch_.is_acl && !inline_data_.empty()) {
      const Placeholder last = inline_data_.rbegin()->second;
      const Parameter* described = parameter_at(last.address_offset);
      if (described == nullptr || described->role == Role::tiling) tiling_ = last;
    }
    if (!tiling_) return;
    const Word trailer = launch_.is_acl && launch_.chip == Chip::ascend_310p ? slot_bytes : 0;
    const Word room = launch_.arguments.size() - tiling_->data_offset;
    tiling_data_ = slice(launch_.arguments, tiling_->data_offset, room - std::min(room, trailer));
  }

  [[nodiscard]] std::optional<std::vector<Word>> find_dynamic_sizes() const {
    constexpr Word tik_mark = 0xa5a5'a5a5;
    if (!launch_.dynamic_sizes || tiling_data_.size() < slot_bytes) return std::nullopt;
    if (launch_.kernel == nullptr || !launch_.kernel->is_tik) {
      const std::string_view last = tiling_data_.substr(tiling_data_.size() - slot_bytes);
      return launch_.dynamic_sizes(*record_at<Word>(last, 0));
    }
    for (Word index = 0; const auto word = record_at<Word>(tiling_data_, index); ++index) {
      if (*word >> 32U != tik_mark) continue;
      if (auto sizes = launch_.dynamic_sizes(*word)) return sizes;
      return launch_.dynamic_sizes(*word & UINT32_MAX);
    }
    return std::nullopt;
  }

  void apply_dynamic_sizes() {
    const auto sizes = has_stated_sizes_ ? std::nullopt : find_dynamic_sizes();
    if (!sizes) return;
    has_stated_sizes_ = true;
    if (!signature_) {
      const Word slots = tiling_->address_offset / slot_bytes;
      signature_.emplace(std::min(sizes->size(), slots - std::min(slots, skipped_)));
    }
    for (std::size_t index = 0; index < std::min(sizes->size(), signature_->size()); ++index) {
      Parameter& parameter = (*signature_)[index];
      if (parameter.role != Role::tiling) parameter.bytes = (*sizes)[index];
    }
  }

  void add_unsized_slots() {
    Word end = launch_.arguments.size();
    for (const auto& [offset, each] : inline_data_) end = std::min<Word>(end, each.data_offset);
    for (std::size_t argument = 0; offset_of(argument) + slot_bytes <= end; ++argument) {
      const Word value = *word_at(offset_of(argument));
      if (value != 0 && placeholder_at(offset_of(argument)) == nullptr)
        decoded_.unsized.push_back({value, static_cast<std::int32_t>(argument)});
    }
  }

  void add_arguments() {
    for (std::size_t index = 0; index < signature_->size(); ++index) {
      const Parameter& parameter = (*signature_)[index];
      const auto argument = static_cast<std::int32_t>(index);
      const auto address = word_at(offset_of(index));
      if (!address) {
        return complain(fmt::format("it has sizes for {} arguments, and room for {}",
                                    signature_->size(), index));
      }
      const LaunchRange range{*address, parameter.bytes.value_or(0), check::read_write,
                              name_of(parameter.role), argument};
      if (parameter.form == Form::list || parameter.form == Form::list_with_shapes) {
        add_list(parameter, *address, argument);
      } else if (placeholder_at(offset_of(index)) != nullptr || parameter.role == Role::ffts) {
        continue;
      } else if (parameter.role == Role::mc2) {
        add_windows(*address, argument);
      } else if (parameter.role > Role::workspace) {
        decoded_.scope.granted.push_back(range);
      } else if (parameter.bytes) {
        decoded_.scope.arguments.push_back(range);
      } else if (*address != 0) {
        decoded_.unsized.push_back({*address, argument, true});
      }
    }
  }

  /// Some words of a list, which is inline data or else on the device.
  [[nodiscard]] std::optional<std::vector<Word>> list_words(std::int32_t argument, Address address,
                                                            Word offset, Word count) const {
    if (count > most_list_words || offset > most_list_words * slot_bytes) return std::nullopt;
    std::vector<Word> words(count);
    if (count == 0) return words;
    const Placeholder* data = placeholder_at(offset_of(argument));
    if (data == nullptr) {
      const bool read =
          launch_.read_device &&
          launch_.read_device(address + offset, std::as_writable_bytes(std::span(words)));
      return read ? std::optional(words) : std::nullopt;
    }
    const std::string_view bytes =
        slice(launch_.arguments, data->data_offset + offset, count * slot_bytes);
    if (bytes.empty()) return std::nullopt;
    std::memcpy(words.data(), bytes.data(), bytes.size());
    return words;
  }

  /// Each tensor has a word with its rank, and then its extents.
  static std::optional<std::vector<Word>> sizes_of_shapes(std::span<const Word> shapes,
                                                          Word element_bytes) {
    std::vector<Word> sizes;
    while (!shapes.empty()) {
      const Word rank = shapes.front() & UINT32_MAX;
      if (rank >= shapes.size()) return std::nullopt;
      Word bytes = element_bytes;
      for (const Word extent : shapes.subspan(1, rank)) {
        if (__builtin_mul_overflow(bytes, extent, &bytes)) return std::nullopt;
      }
      sizes.push_back(bytes);
      const bool is_padded_scalar = rank == 0 && shapes.size() > 1 && shapes[1] == UINT32_MAX;
      shapes = shapes.subspan(is_padded_scalar ? 2 : 1 + rank);
    }
    return sizes;
  }

  void add_list(const Parameter& list, Address address, std::int32_t argument) {
    if (address == 0 && placeholder_at(offset_of(argument)) == nullptr) return;
    Word pointers_at = 0;
    std::optional<std::vector<Word>> sizes = list.member_bytes;
    if (list.form == Form::list_with_shapes) {
      const auto head = list_words(argument, address, 0, 1);
      pointers_at = head && head->front() % slot_bytes == 0 ? head->front() : 0;
      const auto shapes = list_words(argument, address, slot_bytes, pointers_at / slot_bytes - 1);
      if (!shapes || !sizes)
        sizes = shapes ? sizes_of_shapes(*shapes, list.element_bytes) : std::nullopt;
    }
    const auto pointers =
        sizes ? list_words(argument, address, pointers_at, sizes->size()) : std::nullopt;
    if (!pointers)
      return complain(fmt::format("the list in its argument {} cannot be read", argument));
    if (placeholder_at(offset_of(argument)) == nullptr) {
      decoded_.scope.arguments.push_back({address, pointers_at + pointers->size() * slot_bytes,
                                          check::read_write, "list", argument});
    }
    for (std::size_t index = 0; index < pointers->size(); ++index)
      members_.push_back(
          {(*pointers)[index], (*sizes)[index], check::read_write, "member", argument});
  }

  void add_windows(Address address, std::int32_t argument) {
    std::string bytes(Mc2Context::bytes, '\0');
    if (address == 0) return;
    if (!launch_.read_device ||
        !launch_.read_device(address, std::as_writable_bytes(std::span(bytes))))
      return complain("its MC2 context cannot be read");
    const auto add = [&](Address start, Word size) {
      (has_stated_sizes_ ? decoded_.scope.arguments : decoded_.scope.granted)
          .push_back({start, size, check::read_write, "mc2", argument});
    };
    if (has_stated_sizes_) add(address, Mc2Context::bytes);
    if (bytes[Mc2Context::multi_host_offset] != 0) return;
    const Mc2Context context = *record_at<Mc2Context>(bytes, 0);
    if (context.ranks > context.windows_in.size() || context.rank >= context.ranks) {
      return complain(
          fmt::format("its MC2 context claims rank {} of {}", context.rank, context.ranks));
    }
    for (std::uint32_t rank = 0; rank < context.ranks; ++rank) {
      if (rank == context.rank && !has_stated_sizes_) continue;
      add(context.windows_in.at(rank), context.window_bytes);
      add(context.windows_out.at(rank), context.window_bytes);
    }
  }

  void grant(LaunchRange range) {
    if (check::Range{range.address, range.bytes}.wraps())
      return complain(fmt::format("its {} runs past the last address", range.role));
    decoded_.scope.granted.push_back(std::move(range));
  }

  void add_runtimes_ranges() {
    if (tiling_) {
      const Parameter* described = parameter_at(tiling_->address_offset);
      const Word stated = described != nullptr && described->role == Role::tiling
                              ? described->bytes.value_or(0)
                              : 0;
      grant({*word_at(tiling_->address_offset),
             check::round_up(std::max(tiling_data_.size(), stated), 32), check::read_write,
             "tiling"});
    }
    if (launch_.file != nullptr && launch_.code_start != 0) {
      for (LaunchRange section : launch_.file->sections) {
        if (__builtin_add_overflow(section.address, launch_.code_start, &section.address))
          section.address = UINT64_MAX;
        grant(std::move(section));
      }
    }
    grant({launch_.overflow_buffer, overflow_bytes, check::read_write, "overflow"});
  }

  const RawLaunch& launch_;
  DecodedLaunch decoded_;
  Word skipped_ = 0;
  std::optional<std::vector<Parameter>> signature_;
  bool has_stated_sizes_ = false;            ///< For this very launch.
  std::map<Word, Placeholder> inline_data_;  ///< By the offset of its slot.
  std::optional<Placeholder> tiling_;
  std::string_view tiling_data_;
  std::vector<LaunchRange> members_;
};

}  // namespace

DecodedLaunch decode(const RawLaunch& launch) { return Decoder(launch).decode(); }

}  // namespace accelscope::ascend
