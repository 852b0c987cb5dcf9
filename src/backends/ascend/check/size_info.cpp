#include "backends/ascend/check/size_info.h"

namespace accelscope::ascend {

Result<Signature> parse_size_info(std::span<const std::uint64_t> words) {
  using Form = Parameter::Form;
  using Role = Parameter::Role;
  enum Kind : std::uint8_t { tensor, list, list_with_shapes, tiling, workspace, old_list = 0xff };
  constexpr std::uint64_t value_bits = (std::uint64_t{1} << 56U) - 1;

  if (words.size() < 2 || words.size() - 2 < (words[1] & UINT32_MAX))
    return fail("its size table is cut short");
  Signature signature{.skipped_slots = words[1] >> 32U};
  for (auto rest = words.subspan(2, words[1] & UINT32_MAX); !rest.empty();) {
    const auto kind = static_cast<Kind>(rest.front() >> 56U);
    const std::uint64_t value = kind == old_list ? 0 - rest.front() : rest.front() & value_bits;
    rest = rest.subspan(1);
    if (kind == tensor || kind == tiling || kind == workspace) {
      const Role special = kind == tiling ? Role::tiling : Role::workspace;
      signature.parameters.push_back(
          {kind == tensor ? Role::general : special, Form::direct, value});
      continue;
    }
    if (kind != list && kind != list_with_shapes && kind != old_list)
      return fail("its size table has an entry of the unknown kind {}", int{kind});
    if (value > rest.size()) return fail("its size table ends within a list");
    std::vector<std::uint64_t> members;
    for (const std::uint64_t word : rest.first(value)) members.push_back(word & value_bits);
    signature.parameters.push_back(
        {.form = kind == list ? Form::list : Form::list_with_shapes, .member_bytes = members});
    rest = rest.subspan(value);
  }
  return signature;
}

}  // namespace accelscope::ascend
