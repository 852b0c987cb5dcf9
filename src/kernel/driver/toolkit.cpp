#include "kernel/driver/toolkit.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "kernel/driver/words.h"

namespace accelscope::kernel {
namespace {

struct Refusal {
  std::string_view feature;
  std::string_view folder;
  std::string_view extension;
  std::string_view names;
};

// Each of Thrust's, CUB's and libcu++'s headers includes its library's configuration, so those that
// are not listed are caught there.
constexpr auto refusals = std::to_array<Refusal>({
    {"tensor cores", "", ".h", "mma"},
    {"8-bit and smaller floats", "", ".h", "cuda_fp8 cuda_fp6 cuda_fp4"},
    {"asynchronous copies and barriers", "", ".h",
     "cuda_pipeline cuda_pipeline_primitives cuda_awbarrier cuda_awbarrier_primitives"},
    {"asynchronous copies and barriers", "cooperative_groups", ".h", "memcpy_async"},
    {"textures", "", ".h",
     "texture_types texture_fetch_functions texture_indirect_functions cuda_texture_types"},
    {"surfaces", "", ".h", "surface_types surface_functions surface_indirect_functions"},
    {"graphics interoperability", "", ".h",
     "cuda_gl_interop cuda_egl_interop cuda_vdpau_interop cudaGL cudaEGL"},
    {"the CUDA driver API", "", ".h", "cudaTypedefs cudaProfiler"},
    {"compiling at run time", "", ".h", "nvrtc nvJitLink nvvm"},
    {"cuBLAS", "", ".h", "cublas cublas_v2 cublas_api cublasLt cublasXt"},
    {"cuDNN", "", ".h", "cudnn cudnn_frontend"},
    {"cuFFT", "", ".h", "cufft cufftXt cufftw"},
    {"cuRAND", "", ".h", "curand curand_kernel curand_mtgp32_host"},
    {"cuSOLVER", "", ".h", "cusolverDn cusolverSp cusolverRf cusolverMg"},
    {"cuSPARSE", "", ".h", "cusparse cusparse_v2 cusparseLt"},
    {"cuTENSOR", "", ".h", "cutensor"},
    {"CUPTI", "", ".h", "cupti"},
    {"NCCL", "", ".h", "nccl"},
    {"NPP", "", ".h", "npp nppi npps"},
    {"nvJPEG", "", ".h", "nvjpeg"},
    {"NVML", "", ".h", "nvml"},
    {"NVSHMEM", "", ".h", "nvshmem"},
    {"NVTX", "", ".h", "nvToolsExt nvToolsExtCuda nvToolsExtCudaRt"},
    {"NVTX", "nvtx3", "",
     "nvtx3.hpp nvToolsExt.h nvToolsExtCuda.h nvToolsExtCudaRt.h nvToolsExtMem.h"},
    {"CUTLASS", "cutlass", ".h", "cutlass"},
    {"CUTLASS", "cute", ".hpp", "config tensor layout"},
    {"CUB", "cub", ".cuh",
     "config cub util_allocator util_type block/block_exchange block/block_load "
     "block/block_radix_sort block/block_reduce block/block_scan block/block_store "
     "device/device_histogram device/device_radix_sort device/device_reduce device/device_scan "
     "device/device_select warp/warp_reduce warp/warp_scan"},
    {"Thrust", "thrust", ".h",
     "detail/config binary_search complex copy count device_free device_malloc device_ptr "
     "device_vector execution_policy extrema fill find for_each functional gather generate "
     "host_vector inner_product iterator/constant_iterator iterator/counting_iterator "
     "iterator/transform_iterator iterator/zip_iterator pair random reduce remove scan scatter "
     "sequence sort transform transform_reduce tuple unique universal_vector version"},
    {"libcu++", "cuda", "",
     "__cccl_config std/detail/__config annotated_ptr atomic barrier cmath functional pipeline ptx "
     "semaphore std/array std/atomic std/chrono std/cmath std/complex std/cstdint std/functional "
     "std/limits std/span std/tuple std/type_traits std/utility"},
});

}  // namespace

bool has_toolkit_headers(const Path& directory) {
  return access((directory / "cuda_runtime_api.h").c_str(), F_OK) == 0;
}

bool is_toolkit_library(std::string_view name) {
  if (name.ends_with("_static")) name.remove_suffix(std::string_view("_static").size());
  const Words libraries = split(
      "cuda cudart cudadevrt culibos cublas cublasLt cudnn cufft curand cusolver cusparse nccl "
      "nvrtc nvToolsExt nvidia-ml",
      " ");
  return std::ranges::find(libraries, name) != libraries.end();
}

Result<Words> write_refused_headers(const Path& directory) {
  // A program may have an `mma.h` of its own, but its `thrust/` is a copy of the library.
  const Path before_users = directory / "libraries";
  const Path after_users = directory / "toolkit";
  for (const Refusal& refusal : refusals) {
    // A fatal warning spares the user the errors that would follow from the missing declarations.
    const std::string text = fmt::format(
        "#pragma clang diagnostic fatal \"-W#warnings\"\n"
        "#warning accelscope cc does not support {0}\n#error accelscope cc does not support {0}\n",
        refusal.feature);
    const Path folder = refusal.folder.empty() ? after_users : before_users / refusal.folder;
    for (const std::string& name : split(refusal.names, " ")) {
      const Path path = folder / (name + std::string(refusal.extension));
      std::error_code error;
      std::filesystem::create_directories(path.parent_path(), error);
      if (const auto written = write_file(path, text); !written) return fail(written.error());
    }
  }
  return Words{"-I", before_users, "-isystem", after_users};
}

std::vector<std::string_view> features_behind(std::string_view errors) {
  // The log is XML. A program may use the last two names for things of its own.
  constexpr std::array<std::array<std::string_view, 2>, 3> signs{{
      {"reference to __global__ function", "dynamic parallelism"},
      {"no template named &apos;texture&apos;", "textures"},
      {"no template named &apos;surface&apos;", "surfaces"},
  }};
  std::vector<std::string_view> features;
  for (const auto& [sign, feature] : signs) {
    if (errors.find(sign) != std::string_view::npos) features.push_back(feature);
  }
  return features;
}

void hide_toolkit_from_environment() {
  const char* searched = std::getenv("CPATH");
  if (searched == nullptr) return;
  std::string kept;
  for (const std::string& directory : split(searched, ":")) {
    if (!has_toolkit_headers(directory)) kept += (kept.empty() ? "" : ":") + directory;
  }
  setenv("CPATH", kept.c_str(), 1);
}

}  // namespace accelscope::kernel
