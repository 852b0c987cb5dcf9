// A file with kernels takes three runs of Clang: its device code to a GPU's bitcode, unoptimised;
// that through the pass to an object for the host; and its host code. Relocatable device code goes
// through the pass only once the program is linked, and then the program is linked again.

#include "kernel/driver/build.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "kernel/abi.h"
#include "kernel/device_code.h"
#include "kernel/driver/ascend_source.h"

namespace accelscope::kernel {
namespace {

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// See `registration.cpp`.
constexpr const char* wrapped =
    "-Wl,--wrap=__cudaRegisterFatBinary,--wrap=__cudaRegisterFatBinaryEnd"
    ",--wrap=__cudaUnregisterFatBinary,--wrap=__cudaRegisterFunction,--wrap=__cudaRegisterVar"
    ",--wrap=__cudaPushCallConfiguration,--wrap=__cudaPopCallConfiguration,--wrap=cudaLaunchKernel";

/// Why a build stopped. With no message, a tool has said why.
using Step = Result<>;

class Build {
 public:
  Build(const Options& options, const Toolchain& toolchain, Path scratch)
      : options_(options), toolchain_(toolchain), scratch_(std::move(scratch)) {}

  Step run() {
    const bool links = options_.goal != Options::Goal::objects;
    Words linked;
    for (const Input& input : options_.inputs) {
      if (input.language == Language::linked) {
        linked.push_back(input.path);
        continue;
      }
      std::string object = links ? temporary(".o") : options_.output;
      if (object.empty()) object = Path(input.path).filename().replace_extension(".o");
      if (auto compiled = compile(input, object); !compiled) return compiled;
      linked.push_back(object);
    }
    return links ? link(linked) : Step();
  }

 private:
  std::string temporary(std::string_view extension) {
    return scratch_ / fmt::format("{}{}", ++temporaries_, extension);
  }

  Step clang(const Words& words, const Words& variables = {}) const {
    const auto succeeded = run_tool(Words{toolchain_.clang, "--driver-mode=g++"} + words, variables,
                                    options_.is_verbose);
    if (!succeeded) return fail(succeeded.error());
    return *succeeded ? Step() : fail(Error{});
  }

  /// A plain source may call either dialect's host functions.
  [[nodiscard]] Words flags_for(Language language) const {
    Words flags{"-isystem", toolchain_.headers / "common"};
    if (language != Language::ascendc)
      flags = flags + Words{"-isystem", toolchain_.headers / "cuda"};
    if (language != Language::cuda)
      flags = flags + Words{"-isystem", toolchain_.headers / "ascendc"};
    flags = flags + options_.common_flags;
    return language == Language::c ? flags : flags + Words{"-std=c++17"} + options_.cxx_flags;
  }

  [[nodiscard]] Words host_flags() const {
    return Words{"-fPIC", "-gline-tables-only"} + options_.host_flags;
  }

  /// One side of a file with kernels. `flags` say which, and what to make of it.
  Step compile_side(const Input& input, const Words& flags, const Words& making) {
    const bool is_cuda = input.language == Language::cuda;
    const Words mode = Words{"-nocudainc",
                             "-nocudalib",
                             "--cuda-path=" + toolchain_.headers.string(),
                             "--no-cuda-version-check",
                             "-Wno-unknown-cuda-version",
                             "-Qunused-arguments",
                             "--cuda-gpu-arch=" + options_.architecture,
                             "--cuda-feature=+ptx85",
                             "-Xclang",
                             "-target-sdk-version=12.0"} +
                       flags_for(input.language) + flags;
    const Words source{
        "-include",
        toolchain_.headers / (is_cuda ? "cuda/accelscope_cuda.h" : "ascendc/accelscope_ascendc.h"),
        "-x", "cuda", input.path};
    if (is_cuda) return clang(mode + source + making);

    const std::string expanded = temporary(".cui");
    if (auto done = clang(mode + source + Words{"-E", "-o", expanded}); !done) return done;
    const auto adapted = read_file(expanded).and_then([&](std::string text) {
      return write_file(expanded, adapt_ascend_source(std::move(text)));
    });
    if (!adapted) return adapted;
    return clang(mode + Words{"-x", "cuda-cpp-output", expanded} + making);
  }

  Step compile(const Input& input, const std::string& object) {
    if (input.language == Language::c || input.language == Language::cxx) {
      return clang(
          flags_for(input.language) + host_flags() +
          Words{"-c", "-x", input.language == Language::c ? "c" : "c++", input.path, "-o", object});
    }
    const std::string bitcode = temporary(".bc");
    // The host's side gives the warnings. Small locals start as zero, so that no check depends on
    // a value that LLVM may take to be anything.
    Step step =
        compile_side(input,
                     {"--cuda-device-only", "-w", "-g", "-O0", "-Xclang", "-disable-O0-optnone",
                      "-Xclang", "-disable-llvm-passes", "-fno-strict-return", "-fno-math-errno",
                      "-ftrivial-auto-var-init=zero", "-ftrivial-auto-var-init-max-size=8"},
                     {"-c", "-emit-llvm", "-o", bitcode});
    if (!step) return step;
    const auto code = read_file(bitcode);
    if (!code) return fail(code.error());

    const std::string tag = fmt::format(
        "{}{:016x}", input.language == Language::cuda ? cuda_tag : ascendc_tag,
        std::hash<std::string>()(
            *code + (options_.goal == Options::Goal::objects ? object : options_.output)));
    const std::string record =
        fmt::format("{}{}\n{}\n{}", device_code_mark, tag, code->size(), *code);
    const std::string binary = temporary(".fatbin");
    const std::string host_object = options_.is_relocatable ? object : temporary(".o");
    step = write_file(binary, tag + '\0' + (options_.is_relocatable ? record : "")).and_then([&] {
      return compile_side(
          input, Words{"--cuda-host-only"} + host_flags(),
          {"-Xclang", "-fcuda-include-gpubinary", "-Xclang", binary, "-c", "-o", host_object});
    });
    if (!step || options_.is_relocatable) return step;

    const std::string device_object = temporary(".o");
    return write_file(bitcode, record)
        .and_then([&] { return lower(bitcode, device_object, false); })
        .and_then(
            [&] { return clang({"-r", "-nostdlib", host_object, device_object, "-o", object}); });
  }

  [[nodiscard]] Step lower(const std::string& records, const std::string& object,
                           bool is_relocatable) const {
    Words variables{fmt::format("{}={}", device_code_variable, records)};
    if (is_relocatable) variables.push_back(fmt::format("{}=1", relocatable_variable));
    Words flags{"-O2", "-fPIC", "-fno-plt", "-fno-math-errno",
                "-fpass-plugin=" + toolchain_.pass.string()};
#if defined(__x86_64__)
    flags.emplace_back("-march=x86-64-v2");
#endif
    return clang(flags + Words{"-c", "-x", "c", "/dev/null", "-o", object}, variables);
  }

  Step link(const Words& inputs) {
    const std::string output = options_.output.empty() ? "a.out" : options_.output;
    Words flags = options_.link_flags + Words{toolchain_.runtime,
                                              "-Xlinker",
                                              "-rpath",
                                              "-Xlinker",
                                              toolchain_.runtime.parent_path(),
                                              wrapped,
                                              "-pthread",
                                              "-o",
                                              output};
    if (options_.goal == Options::Goal::shared_library)
      flags = flags + Words{"-shared", "-Wl,-z,nodelete"};
    if (auto linked = clang(inputs + flags); !linked) return linked;
    if (read_file(output).value_or("").find(device_code_mark) == std::string::npos) return {};

    const std::string device_object = temporary(".o");
    Step step = lower(output, device_object, true);
    // As it is, none of its kernels could be launched.
    unlink(output.c_str());
    return step.and_then([&] { return clang(Words{device_object} + inputs + flags); });
  }

  const Options& options_;
  const Toolchain& toolchain_;
  Path scratch_;
  unsigned temporaries_ = 0;
};

Result<> check_files(const Options& options) {
  if (options.inputs.empty()) return fail("no source to compile; see accelscope cc --help");
  std::size_t sources = 0;
  for (const Input& input : options.inputs) {
    if (input.path.starts_with('-')) continue;
    if (access(input.path.c_str(), R_OK) != 0)
      return fail("cannot read {}: {}", input.path, describe_errno(errno));
    std::error_code error;
    if (std::filesystem::equivalent(input.path, options.output, error))
      return fail("{} is an input, and would be overwritten", options.output);
    sources += input.language != Language::linked ? 1 : 0;
  }
  if (options.goal == Options::Goal::objects && sources > 1 && !options.output.empty())
    return fail("with -c, -o can name the object of only one source");
  return {};
}

}  // namespace

Result<bool> build(const Options& options, const Toolchain& toolchain) {
  if (const auto checked = check_files(options); !checked) return fail(checked.error());
  std::error_code error;
  std::string scratch = std::filesystem::temp_directory_path(error) / "accelscope-cc-XXXXXX";
  if (error || mkdtemp(scratch.data()) == nullptr)
    return fail("cannot make a temporary directory: {}",
                error ? error.message() : describe_errno(errno));
  const Step built = Build(options, toolchain, scratch).run();
  std::filesystem::remove_all(scratch, error);
  if (!built && !built.error().message.empty()) return fail(built.error());
  return built.has_value();
}

}  // namespace accelscope::kernel
