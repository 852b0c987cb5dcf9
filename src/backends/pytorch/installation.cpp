#include "backends/pytorch/installation.h"

namespace accelscope::pytorch {
namespace {

/// From `__version__ = '2.16.0+cu132'` in torch/version.py, one folder above the library.
record::FixedText<64> read_version(std::string_view library) {
  record::PathText path;
  path << std::string_view(library.data(), library.rfind('/') + 1) << "../version.py";
  std::array<char, 512> buffer{};
  std::string_view text(
      buffer.data(),
      record::Descriptor(path.c_str(), O_RDONLY).read_at(0, buffer.data(), buffer.size()));
  record::FixedText<64> version;
  constexpr std::string_view assignment = "__version__ = ";
  const std::size_t at = text.find(assignment);
  if (at == std::string_view::npos) return version;
  text.remove_prefix(std::min(at + assignment.size() + 1, text.size()));
  version << std::string_view(text.data(), std::min(text.find_first_of("'\""), text.size()));
  return version;
}

}  // namespace

std::optional<Installation> Installation::find() {
  std::optional<Installation> found;
  record::LoadedObject::find_if([&](const record::LoadedObject& object) {
    if (object.is_recorder() || object.symbol(alloc_cpu_symbol) == nullptr) return false;
    found = Installation{object, read_version(object.path().view())};
    return true;
  });
  return found;
}

}  // namespace accelscope::pytorch
