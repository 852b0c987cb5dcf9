// `<<<...>>>`, and `ACLRT_LAUNCH_KERNEL`, which knows a kernel only by its name.

#include <accelscope/named_launch.h>
#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <span>

#include "kernel/ascendc/core.h"
#include "kernel/ascendc/host.h"
#include "kernel/dialects.h"
#include "kernel/executor/device.h"

namespace accelscope::kernel::ascendc {
namespace {

constexpr std::uint64_t most_blocks = 65535;

aclError refuse(const Kernel& kernel, aclError code, const std::string& why) {
  process_device().refuse(kernel, why);
  return fail_with(code, why);
}

/// The kernels' parameters, by name. It is filled before `main`.
std::map<std::string, std::span<const Parameter>>& signatures() {
  static auto* const all = new std::map<std::string, std::span<const Parameter>>;
  return *all;
}

/// What the kernel takes for `given`. Empty if it cannot take that.
Bytes value_for(Parameter wanted, const Argument& given) {
  using Kind = Parameter::Kind;
  const auto bytes_at = [&](const void* address) {
    const auto* first = static_cast<const std::byte*>(address);
    return first != nullptr ? Bytes(first, first + wanted.bytes) : Bytes();
  };
  const Kind kind = given.type.kind;
  if (wanted.kind == Kind::record) {
    const bool fits =
        kind == Kind::pointer || (kind == Kind::record && given.type.bytes == wanted.bytes);
    return fits ? bytes_at(given.address) : Bytes();
  }
  if (wanted.kind == Kind::pointer)
    return kind == Kind::pointer ? bytes_at(&given.address) : Bytes();
  if (kind == Kind::pointer || kind == Kind::record) return {};
  if (wanted.kind == Kind::integer) return bytes_at(&given.integer);
  const Type type = wanted.bytes == 2 ? Type::f16 : Type::f32;
  return convert(std::span(&given.real, 1), wanted.bytes == 8 ? Type::f64 : type);
}

}  // namespace

int launch(const Kernel* kernel, const Shape& shape, void** arguments, void* stream) {
  if (kernel == nullptr) return fail_with(ACL_ERROR_RT_PARAM_INVALID, "that is not a kernel");
  if (const aclError error = check_stream(stream))
    return refuse(*kernel, error, std::string(last_error().message));
  if (shape.block_count() == 0 || shape.block_count() > most_blocks) {
    return refuse(*kernel, ACL_ERROR_RT_PARAM_INVALID,
                  fmt::format("it has {} blocks, where a launch can have 1 to {}",
                              shape.block_count(), most_blocks));
  }
  const Outcome outcome = process_device().launch(
      *kernel, {.blocks = shape.blocks, .is_cooperative = true}, arguments, dialect());
  if (outcome == Outcome::done) return ACL_SUCCESS;
  // The program learns of it when it waits, as it would from a chip.
  process_host().visit(Host::Kind::stream, stream, [&](Host::Object& each) {
    each.fault = outcome == Outcome::hang ? ACL_ERROR_RT_VECTOR_CORE_TIMEOUT
                                          : ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;
  });
  return ACL_SUCCESS;
}

}  // namespace accelscope::kernel::ascendc

using namespace accelscope::kernel;
using namespace accelscope::kernel::ascendc;

void accelscope_ascend_offer(const char* name, const Parameter* parameters, std::uint32_t count) {
  signatures()[name] = {parameters, count};
}

std::uint32_t accelscope_ascend_launch(const char* name, std::uint32_t blocks, void* stream,
                                       const Argument* arguments, std::uint32_t count) {
  const auto signature = signatures().find(name);
  const Kernel* kernel = process_device().kernel_named(name);
  if (kernel == nullptr || signature == signatures().end()) {
    const std::string why =
        fmt::format("ACLRT_LAUNCH_KERNEL found no extern \"C\" kernel named {}", name);
    process_device().note(why);
    return fail_with(ACL_ERROR_RT_PARAM_INVALID, why);
  }
  if (count != signature->second.size()) {
    return refuse(*kernel, ACL_ERROR_RT_PARAM_INVALID,
                  fmt::format("it takes {} arguments, not {}", signature->second.size(), count));
  }
  std::vector<Bytes> values(count);
  std::vector<void*> places;
  for (std::uint32_t index = 0; index < count; ++index) {
    values[index] = value_for(signature->second[index], arguments[index]);
    if (values[index].empty())
      return refuse(*kernel, ACL_ERROR_RT_PARAM_INVALID,
                    fmt::format("argument {} has the wrong type", index + 1));
    places.push_back(values[index].data());
  }
  return ascendc::launch(kernel, {.blocks = {blocks, 1, 1}}, places.data(), stream);
}
