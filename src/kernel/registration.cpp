// What the host's side of a program calls as it starts, and for `<<<...>>>`. Clang chooses these
// names, and the recorder intercepts them, so `cc` has the linker put `__wrap_` before them.

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "kernel/dialects.h"
#include "kernel/executor/device.h"

using namespace accelscope::kernel;

namespace {

using Dimensions = std::array<std::uint32_t, 3>;

struct Configuration {
  Shape shape;
  void* stream = nullptr;
};

/// Clang wraps a file's tag as it would its device code.
struct FatBinary {
  std::uint32_t magic;
  std::uint32_t version;
  const char* tag;
};

/// A launch's arguments may launch kernels of their own.
thread_local std::vector<Configuration> configurations;

const char* tag_of(void* handle) { return static_cast<const FatBinary*>(handle)->tag; }

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

void __accelscope_register(const Unit* unit) {
  if (unit->abi == abi_version) return process_device().add_unit(*unit);
  std::ignore = std::fputs(
      "accelscope: another release of `accelscope cc` built this program; build it again\n",
      stderr);
  std::_Exit(2);
}

void* __wrap___cudaRegisterFatBinary(void* binary) { return binary; }
void __wrap___cudaRegisterFatBinaryEnd(void* /*handle*/) {}
/// Nothing is unloaded: `cc` links shared libraries so that they stay.
void __wrap___cudaUnregisterFatBinary(void* /*handle*/) {}

int __wrap___cudaRegisterFunction(void* handle, const void* on_host, const char* symbol) {
  process_device().name_kernel(on_host, tag_of(handle), symbol);
  return 0;
}

void __wrap___cudaRegisterVar(void* handle, void* on_host, const char* symbol) {
  process_device().name_variable(on_host, tag_of(handle), symbol);
}

unsigned __wrap___cudaPushCallConfiguration(Dimensions blocks, Dimensions threads,
                                            std::size_t bytes, void* stream) {
  configurations.push_back({{blocks, threads, bytes}, stream});
  return 0;
}

unsigned accelscope_push_launch(unsigned x_blocks, unsigned y_blocks, unsigned z_blocks,
                                unsigned x_threads, unsigned y_threads, unsigned z_threads,
                                std::size_t bytes, void* stream) {
  return __wrap___cudaPushCallConfiguration({x_blocks, y_blocks, z_blocks},
                                            {x_threads, y_threads, z_threads}, bytes, stream);
}

unsigned __wrap___cudaPopCallConfiguration(Dimensions* blocks, Dimensions* threads,
                                           std::size_t* bytes, void** stream) {
  // A kernel that is called through a pointer like a function has no blocks, and is refused.
  Configuration last{{.blocks = {}}};
  if (!configurations.empty()) {
    last = configurations.back();
    configurations.pop_back();
  }
  *blocks = last.shape.blocks;
  *threads = last.shape.threads;
  *bytes = last.shape.dynamic_bytes;
  *stream = last.stream;
  return 0;
}

int __wrap_cudaLaunchKernel(const void* on_host, Dimensions blocks, Dimensions threads,
                            void** arguments, std::size_t bytes, void* stream) {
  const auto [kernel, is_ascendc] = process_device().host_kernel(on_host);
  return (is_ascendc ? ascendc::launch : cuda::launch)(kernel, {blocks, threads, bytes}, arguments,
                                                       stream);
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
