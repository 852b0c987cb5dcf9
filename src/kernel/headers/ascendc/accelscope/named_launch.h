// ACLRT_LAUNCH_KERNEL. The vendor's build writes a header with each kernel's prototype. Ours has
// none, so both sides tell the runtime their types, and it converts as a call would.
#pragma once

#include <cstdint>
#include <type_traits>

namespace __accelscope::ascend {

struct Parameter {
  enum class Kind : std::uint8_t { integer, real, pointer, record };

  Kind kind;
  std::uint32_t bytes;
};

/// A record may be given itself, or by a pointer to it.
struct Argument {
  Parameter type;
  const void* address;
  std::int64_t integer;
  double real;
};

}  // namespace __accelscope::ascend

extern "C" {
__attribute__((visibility("default"))) void accelscope_ascend_offer(
    const char* name, const __accelscope::ascend::Parameter* parameters, std::uint32_t count);
__attribute__((visibility("default"))) std::uint32_t accelscope_ascend_launch(
    const char* name, std::uint32_t blocks, void* stream,
    const __accelscope::ascend::Argument* arguments, std::uint32_t count);
}

namespace __accelscope::ascend {

template <class T>
constexpr Parameter parameter_of() {
  using Kind = Parameter::Kind;
  if (std::is_pointer<std::decay_t<T>>::value || std::is_null_pointer<T>::value)
    return {Kind::pointer, sizeof(void*)};
  if (std::is_class<T>::value || std::is_union<T>::value) return {Kind::record, sizeof(T)};
  return {std::is_integral<T>::value || std::is_enum<T>::value ? Kind::integer : Kind::real,
          sizeof(T)};
}

template <class T>
Argument argument_of(const T& value) {
  constexpr Parameter type = parameter_of<T>();
  if constexpr (type.kind == Parameter::Kind::pointer) {
    return {type, (const void*)value, 0, 0};
  } else if constexpr (type.kind == Parameter::Kind::record) {
    return {type, &value, 0, 0};
  } else {
    return {type, nullptr, static_cast<std::int64_t>(value), static_cast<double>(value)};
  }
}

// The driver adds a call of this for each `extern "C"` kernel.
template <class... Types>
bool offer(const char* name, void (*)(Types...)) {
  static constexpr Parameter parameters[] = {parameter_of<Types>()..., {}};
  accelscope_ascend_offer(name, parameters, sizeof...(Types));
  return true;
}

struct NamedKernel {
  const char* name;

  template <class... Types>
  std::uint32_t operator()(std::uint32_t blocks, void* stream, const Types&... values) const {
    const Argument arguments[] = {argument_of(values)..., {}};
    return accelscope_ascend_launch(name, blocks, stream, arguments, sizeof...(Types));
  }
};

}  // namespace __accelscope::ascend

#ifndef ACLRT_LAUNCH_KERNEL
#define ACLRT_LAUNCH_KERNEL(name) \
  ::__accelscope::ascend::NamedKernel { #name }
#endif
