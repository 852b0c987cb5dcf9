// An input is the loose form of varints and texts, in the order that they are read here.

#include <cstring>

#include "backends/ascend/check/launch_decoder.h"
#include "fuzz/loose_form.h"
#include "fuzz/targets.h"
#include "trace/varint.h"

namespace accelscope::fuzz {
namespace {

using ascend::Parameter;
using ascend::Placeholder;
using trace::ByteReader;

enum Flag : unsigned {
  acl = 1,
  tiling = 2,
  sizes = 4,
  dynamic = 8,
  tik = 16,
  mixed = 32,
  described = 64
};

std::vector<std::uint64_t> words_in(std::string_view bytes) {
  std::vector<std::uint64_t> words(bytes.size() / sizeof(std::uint64_t));
  bytes.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(std::uint64_t));
  return words;
}

Placeholder placeholder_in(ByteReader& in) { return {in.varint32(), in.varint32()}; }

std::vector<Parameter> parameters_in(ByteReader in) {
  std::vector<Parameter> parameters;
  while (!in.done()) {
    Parameter each{static_cast<Parameter::Role>(in.varint()),
                   static_cast<Parameter::Form>(in.varint()), in.varint(), in.varint()};
    if (each.bytes == 0) each.bytes.reset();
    parameters.push_back(each);
  }
  return parameters;
}

}  // namespace

void fuzz_launch(std::string_view input, const Path& /*folder*/) {
  const std::string bytes = seal(input).bytes;
  ByteReader in(bytes);
  const std::uint64_t flags = in.varint();
  ascend::RawLaunch launch{.arguments = std::string(in.text()), .is_acl = (flags & acl) != 0};
  launch.chip = static_cast<ascend::Chip>(in.varint() % 3);
  for (ByteReader list(in.text()); !list.done();)
    launch.placeholders.push_back(placeholder_in(list));
  if (const Placeholder place = placeholder_in(in); (flags & tiling) != 0) launch.tiling = place;
  const std::vector<std::uint64_t> words = words_in(in.text());
  if ((flags & sizes) != 0) launch.size_info = words;
  if ((flags & dynamic) != 0) {
    launch.dynamic_sizes = [&](std::uint64_t key) {
      return key % 2 == 0 ? std::nullopt : std::optional(words);
    };
  }

  ascend::KernelInfo kernel{(flags & tik) != 0, (flags & mixed) != 0,
                            parameters_in(ByteReader(in.text()))};
  if (kernel.parameters->empty()) kernel.parameters.reset();
  if ((flags & described) != 0) launch.kernel = &kernel;
  const ascend::KernelFile file{
      .sections = {{in.varint(), in.varint(), check::readable, "section"}}};
  launch.file = &file;
  launch.code_start = in.varint();
  launch.overflow_buffer = in.varint();

  // Each 64 KiB of the device start with these bytes, and go on with zeros.
  const std::string_view device = in.text();
  launch.read_device = [&](Address from, std::span<std::byte> to) {
    std::memset(to.data(), 0, to.size());
    const std::size_t offset = from % 0x10000;
    if (offset >= device.size()) return false;
    device.copy(reinterpret_cast<char*>(to.data()), to.size(), offset);
    return true;
  };

  const ascend::DecodedLaunch decoded = ascend::decode(launch);
  for (const auto* ranges : {&decoded.scope.arguments, &decoded.scope.granted}) {
    for (const check::LaunchRange& range : *ranges)
      require(range.address != 0 && range.bytes != 0, "a launch has an empty range");
  }
  for (const check::Slot& slot : decoded.unsized) {
    require(static_cast<std::size_t>(slot.argument) < launch.arguments.size() / sizeof(Address),
            "a launch has a slot beyond its arguments");
  }
}

}  // namespace accelscope::fuzz
