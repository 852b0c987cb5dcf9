// libunwind does this too, but a guest cannot use it: it exports the _Unwind_* symbols that the
// program's exceptions go through, and it offers no way to reuse the last walk.

#include "record/unwind_rule.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "record/system.h"

namespace accelscope::record {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t fp_register = 6;
constexpr std::uint64_t sp_register = 7;
#else
constexpr std::uint64_t fp_register = 29;
constexpr std::uint64_t sp_register = 31;
#endif

/// Reads tables that the loader has mapped, and that the program's own exceptions rely on.
struct Reader {
  std::uintptr_t at;

  template <class Value>
  Value fixed() {
    at += sizeof(Value);
    return load_from<Value>(at - sizeof(Value));
  }

  std::uint8_t byte() { return fixed<std::uint8_t>(); }

  std::uint64_t leb(bool is_signed) {
    std::uint64_t value = 0;
    unsigned shift = 0;
    std::uint8_t part = 0x80;
    for (; (part & 0x80U) != 0 && shift < 64; shift += 7) {
      part = byte();
      value |= std::uint64_t{part & 0x7fU} << shift;
    }
    if (is_signed && shift < 64 && (part & 0x40U) != 0) value |= ~std::uint64_t{0} << shift;
    return value;
  }

  std::uint64_t uleb() { return leb(false); }
  std::int64_t sleb() { return static_cast<std::int64_t>(leb(true)); }

  /// A DW_EH_PE_* value, without the base that its high bits name.
  std::uint64_t encoded(std::uint8_t encoding) {
    switch (encoding & 0x0fU) {
      case DW_EH_PE_uleb128:
      case DW_EH_PE_sleb128:
        return leb((encoding & DW_EH_PE_signed) != 0);
      case DW_EH_PE_udata2:
      case DW_EH_PE_sdata2:
        return fixed<std::uint16_t>();
      case DW_EH_PE_udata4:
      case DW_EH_PE_sdata4:
        return fixed<std::uint32_t>();
      default:
        return fixed<std::uint64_t>();
    }
  }

  /// Passes over a length and that many bytes, and returns where they begin.
  Reader block() {
    const std::uint64_t bytes = uleb();
    at += bytes;
    return {at - bytes};
  }
};

/// A CIE: what the descriptions of many functions share.
struct Common {
  std::uint64_t code_unit = 1;
  std::int64_t data_unit = 1;
  std::uint64_t return_register = 0;
  std::uint8_t pointer_encoding = DW_EH_PE_absptr;
  bool augmented = false;
  Reader program{};
  std::uintptr_t end = 0;
};

std::optional<Common> read_common(Reader in) {
  Common common;
  const auto bytes = in.fixed<std::uint32_t>();
  common.end = in.at + bytes;
  in.at += sizeof(std::uint32_t);
  const std::uint8_t version = in.byte();
  const std::string_view augmentation(reinterpret_cast<const char*>(in.at));
  in.at += augmentation.size() + 1;
  common.code_unit = in.uleb();
  common.data_unit = in.sleb();
  common.return_register = version == 1 ? in.byte() : in.uleb();
  common.augmented = augmentation.starts_with('z');
  if (!common.augmented && !augmentation.empty()) return std::nullopt;
  Reader data = common.augmented ? in.block() : in;
  for (const char letter : augmentation) {
    if (letter == 'S') return std::nullopt;  // A signal frame.
    if (letter == 'R') common.pointer_encoding = data.byte();
    if (letter == 'L') data.byte();
    if (letter == 'P') data.encoded(data.byte());
  }
  common.program = in;
  return common;
}

/// Runs call frame instructions, tracking only the CFA, the return address and the frame pointer.
class Machine {
 public:
  Machine(const Common& common, std::uintptr_t function, std::uintptr_t pc)
      : common_(common), location_(function), pc_(pc) {}

  UnwindRule run(Reader program, std::uintptr_t end) {
    if (!execute(common_.program, common_.end)) return {};
    initial_ = row_;
    if (!execute(program, end) || !row_.has_return || row_.fp_lost) return {};
    return row_.rule;
  }

 private:
  struct Row {
    UnwindRule rule;
    bool has_return = false;
    bool fp_lost = false;
  };

  bool execute(Reader in, std::uintptr_t end) {
    while (in.at < end && location_ <= pc_) {
      const std::uint8_t code = in.byte();
      const unsigned operand = code & 0x3fU;
      switch (code & 0xc0U) {
        case DW_CFA_advance_loc:
          location_ += operand * common_.code_unit;
          break;
        case DW_CFA_offset:
          save(operand, static_cast<std::int64_t>(in.uleb()));
          break;
        case DW_CFA_restore:
          restore(operand);
          break;
        default:
          if (!execute_extended(code, in)) return false;
      }
    }
    return true;
  }

  bool execute_extended(std::uint8_t code, Reader& in) {
    switch (code) {
      case DW_CFA_nop:
      case DW_CFA_GNU_window_save:  // On AArch64, return address signing: it is always stripped.
        return true;
      case DW_CFA_GNU_args_size:
        in.uleb();
        return true;
      case DW_CFA_advance_loc1:
        location_ += in.byte() * common_.code_unit;
        return true;
      case DW_CFA_advance_loc2:
        location_ += in.fixed<std::uint16_t>() * common_.code_unit;
        return true;
      case DW_CFA_advance_loc4:
        location_ += in.fixed<std::uint32_t>() * common_.code_unit;
        return true;
      case DW_CFA_remember_state:
        if (remembered_count_ == remembered_.size()) return false;
        remembered_[remembered_count_++] = row_;
        return true;
      case DW_CFA_restore_state:
        if (remembered_count_ == 0) return false;
        row_ = remembered_[--remembered_count_];
        return true;
      default:
        return define_cfa(code, in) || define_register(code, in);
    }
  }

  bool define_cfa(std::uint8_t code, Reader& in) {
    UnwindRule& rule = row_.rule;
    if (code == DW_CFA_def_cfa_expression) {
      Reader expression = in.block();
      const auto offset = fp_plus(expression);
      const bool loads = offset && expression.byte() == DW_OP_deref && expression.at == in.at;
      rule.cfa = loads ? UnwindRule::Cfa::stored_at_fp : UnwindRule::Cfa::unknown;
      rule.cfa_offset = offset.value_or(0);
      return true;
    }
    const bool both = code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_sf;
    if (both || code == DW_CFA_def_cfa_register) {
      const std::uint64_t base = in.uleb();
      rule.cfa = base == sp_register ? UnwindRule::Cfa::from_sp : UnwindRule::Cfa::unknown;
      if (base == fp_register) rule.cfa = UnwindRule::Cfa::from_fp;
    }
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_offset) {
      rule.cfa_offset = static_cast<std::int32_t>(in.uleb());
    } else if (code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_offset_sf) {
      rule.cfa_offset = static_cast<std::int32_t>(in.sleb() * common_.data_unit);
    } else {
      return code == DW_CFA_def_cfa_register;
    }
    return true;
  }

  bool define_register(std::uint8_t code, Reader& in) {
    const std::uint64_t number = in.uleb();
    switch (code) {
      case DW_CFA_offset_extended:
      case DW_CFA_offset_extended_sf:
        save(number, static_cast<std::int64_t>(in.leb(code == DW_CFA_offset_extended_sf)));
        return true;
      case DW_CFA_restore_extended:
      case DW_CFA_same_value:
        restore(number);
        return true;
      case DW_CFA_expression:
        save_by_expression(number, in);
        return true;
      case DW_CFA_undefined:
        break;
      case DW_CFA_register:
      case DW_CFA_val_offset:
      case DW_CFA_val_offset_sf:
        in.uleb();
        break;
      case DW_CFA_val_expression:
        in.block();
        break;
      default:
        return false;
    }
    lose(number);
    return true;
  }

  static std::optional<std::int32_t> fp_plus(Reader& expression) {
    if (expression.byte() != DW_OP_breg0 + fp_register) return std::nullopt;
    return static_cast<std::int32_t>(expression.sleb());
  }

  void save_by_expression(std::uint64_t number, Reader& in) {
    Reader expression = in.block();
    const auto offset = fp_plus(expression);
    if (number == fp_register && offset && expression.at == in.at) {
      save_fp(UnwindRule::Fp::stored_at_fp, *offset);
    } else {
      lose(number);
    }
  }

  void save(std::uint64_t number, std::int64_t units) {
    const auto offset = static_cast<std::int32_t>(units * common_.data_unit);
    if (number == fp_register) save_fp(UnwindRule::Fp::stored_at_cfa, offset);
    if (number == common_.return_register) {
      row_.rule.return_offset = offset;
      row_.has_return = true;
    }
  }

  void save_fp(UnwindRule::Fp how, std::int32_t offset) {
    row_.rule.fp = how;
    row_.rule.fp_offset = offset;
    row_.fp_lost = false;
  }

  void restore(std::uint64_t number) {
    if (number == fp_register) save_fp(initial_.rule.fp, initial_.rule.fp_offset);
    if (number == common_.return_register) {
      row_.rule.return_offset = initial_.rule.return_offset;
      row_.has_return = initial_.has_return;
    }
  }

  void lose(std::uint64_t number) {
    if (number == fp_register) row_.fp_lost = true;
    if (number == common_.return_register) row_.has_return = false;
  }

  const Common& common_;
  std::uintptr_t location_;
  std::uintptr_t pc_;
  Row row_;
  Row initial_;
  std::array<Row, 8> remembered_;
  std::size_t remembered_count_ = 0;
};

struct IndexEntry {
  std::int32_t function;
  std::int32_t description;
};

/// The entry of the last function that starts at or before `pc`.
const IndexEntry* search_index(std::uintptr_t index, std::uintptr_t pc) {
  Reader in{index};
  const auto [version, frames_encoding, count_encoding, entry_encoding] =
      in.fixed<std::array<std::uint8_t, 4>>();
  if (version != 1 || entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return nullptr;
  in.encoded(frames_encoding);
  const std::uint64_t count = in.encoded(count_encoding);
  const std::span entries(reinterpret_cast<const IndexEntry*>(in.at), count);
  const auto after = std::ranges::upper_bound(entries, static_cast<std::int64_t>(pc - index), {},
                                              &IndexEntry::function);
  return after == entries.begin() ? nullptr : &*(after - 1);
}

}  // namespace

UnwindRule find_unwind_rule(std::uintptr_t index, std::uintptr_t pc) {
  const IndexEntry* entry = index == 0 ? nullptr : search_index(index, pc);
  if (entry == nullptr) return {};
  const std::uintptr_t function = index + static_cast<std::uintptr_t>(entry->function);
  Reader in{index + static_cast<std::uintptr_t>(entry->description)};
  const auto bytes = in.fixed<std::uint32_t>();
  if (bytes == UINT32_MAX) return {};  // 64-bit DWARF.
  const std::uintptr_t body = in.at;
  const auto common = read_common({body - in.fixed<std::uint32_t>()});
  if (!common) return {};
  in.encoded(common->pointer_encoding);
  if (pc - function >= in.encoded(common->pointer_encoding)) return {};
  if (common->augmented) in.block();
  return Machine(*common, function, pc).run(in, body + bytes);
}

}  // namespace accelscope::record
