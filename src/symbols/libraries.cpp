#include "symbols/libraries.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/text.h"

namespace accelscope::symbols {
namespace {

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_installed(std::string_view path) {
  constexpr std::array parts{"/site-packages/", "/dist-packages/", "/lib/python3.",
                             "/lib64/python3.", "/torchinductor_", "/Ascend/ascend-toolkit/",
                             "/Ascend/cann",    "/Ascend/nnal/",   "/usr/local/cuda-"};
  constexpr std::array system{"/lib",
                              "/lib64",
                              "/bin",
                              "/sbin",
                              "/usr/lib",
                              "/usr/lib64",
                              "/usr/libexec",
                              "/usr/bin",
                              "/usr/sbin",
                              "/usr/include",
                              "/usr/local/lib",
                              "/usr/local/include",
                              "/usr/local/cuda",
                              "/usr/local/Ascend",
                              "/opt/cuda",
                              "/opt/nvidia",
                              "/opt/hpcx"};
  return std::ranges::any_of(parts, [&](const char* part) { return contains(path, part); }) ||
         std::ranges::any_of(system, [&](const char* folder) { return is_under(path, folder); });
}

/// Toolkits are installed anywhere, and programs ship copies of their libraries.
bool is_vendors(std::string_view name) {
  constexpr std::array starts{
      "libascend",   "libacl_",  "libruntime.",  "libruntime_v", "libhccl",     "libopapi",
      "libnnopbase", "libatb",   "libmindspore", "libcuda.",     "libcudart",   "libcublas",
      "libcudnn",    "libnccl",  "libnvidia-",   "libOpenCL",    "libpocl",     "libc10",
      "libtorch",    "libcufft", "libcurand",    "libcusolver",  "libcusparse", "libcutensor",
      "libcufile",   "libcupti", "libnvshmem",   "libnvinfer",   "libnvjpeg",   "libnpp",
      "libucp.",     "libuct",   "libucc",       "libmpi."};
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

/// A program may bring its own glibc, or its compiler's libraries.
bool is_language_runtime(std::string_view name) {
  constexpr std::array starts{"ld-linux", "ld-2.",      "libc.so",    "libc-2.",  "libdl.so",
                              "libdl-2.", "libpthread", "libstdc++.", "libgcc_s."};
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

/// Programs keep copies of these, and their functions are compiled into the caller.
bool is_mstx_header(std::string_view file) {
  const std::string_view name = base_name(file);
  return name.ends_with(".h") && (name.starts_with("mstx") || name.starts_with("ms_tools_ext"));
}

}  // namespace

bool is_api_source(std::string_view file) {
  return file.ends_with("/accelscope/accelscope.h") ||
         file.ends_with("/accelscope/accelscope.hpp") ||
         file.ends_with("/accelscope/__init__.py") || contains(file, "/python/_accelscope/") ||
         file.ends_with("/accelscope/python/sitecustomize.py");
}

bool is_library_source(std::string_view file) {
  return is_installed(file) || file.starts_with("<frozen ") || contains(file, "/include/c++/") ||
         contains(file, "/include/cuda_runtime") || contains(file, "/include/CL/") ||
         contains(file, "/include/crt/") || file.ends_with(".cudafe1.stub.c") ||
         contains(file, "/accelscope/kernel-headers/") || is_api_source(file) ||
         is_mstx_header(file);
}

bool is_thin_binding(std::string_view module) {
  const std::string_view name = base_name(module);
  return name.starts_with("libffi") || name.starts_with("_ctypes.") ||
         name.starts_with("_cffi_backend.") || name == "acl.so" ||
         contains(module, "/cuda/bindings/");
}

bool is_library_module(std::string_view module, std::string_view interpreter) {
  const std::string_view name = base_name(module);
  if (!module.starts_with('/') || is_installed(module) || module == interpreter ||
      is_vendors(name) || is_language_runtime(name) || name.starts_with("python3") ||
      contains(module, "/accelscope/_native.")) {
    return true;
  }
  std::error_code error;
  return std::filesystem::exists(Path(module).parent_path().parent_path() / "conda-meta", error);
}

}  // namespace accelscope::symbols
