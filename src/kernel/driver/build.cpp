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
#include "kernel/driver/archives.h"
#include "kernel/driver/ascend_source.h"
#include "kernel/driver/toolkit.h"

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

/// What nvcc and GCC let pass.
const Words lenient{"-Wno-c++11-narrowing",
                    "-Wno-register",
                    "-Wno-reserved-user-defined-literal",
                    "-Wno-writable-strings",
                    "-Wno-vla-cxx-extension",
                    "-Wno-unknown-warning-option",
                    "-Wno-error=implicit-function-declaration",
                    "-Wno-error=implicit-int",
                    "-Wno-error=int-conversion",
                    "-Wno-error=incompatible-function-pointer-types"};

/// Why a build stopped. With no message, a tool has said why.
using Step = Result<>;
using Goal = Options::Goal;

bool has_kernels(const Input& input) {
  return input.language == Language::cuda || input.language == Language::ascendc;
}

class Build {
 public:
  Build(const Options& options, const Toolchain& toolchain, Path scratch)
      : options_(options), toolchain_(toolchain), scratch_(std::move(scratch)) {}

  Step run() {
    const auto refused = write_refused_headers(scratch_);
    if (!refused) return fail(refused.error());
    refusing_flags_ = *refused;

    Words linked;
    for (const Input& input : options_.inputs) {
      if (input.language == Language::linked) {
        linked.push_back(input.path);
        continue;
      }
      if (auto written = write_launch_headers(input); !written) return written;
      linked.push_back(options_.goal == Goal::objects ? object_of(input) : temporary(".o"));
      Step step =
          options_.goal == Goal::preprocessed ? preprocess(input) : compile(input, linked.back());
      if (!step) return step;
    }
    if (options_.goal == Goal::objects || options_.goal == Goal::preprocessed) return {};
    if (options_.goal == Goal::archive) return archive(linked);
    if (options_.goal == Goal::device_link) return write_device_link();
    return link(linked);
  }

 private:
  std::string temporary(std::string_view extension) {
    return scratch_ / fmt::format("{}{}", ++temporaries_, extension);
  }

  [[nodiscard]] std::string output_or(const Path& usual) const {
    return options_.output.empty() ? std::string(options_.output_directory / usual)
                                   : options_.output;
  }

  [[nodiscard]] std::string object_of(const Input& input) const {
    return output_or(Path(input.path).filename().replace_extension(".o"));
  }

  [[nodiscard]] Step tool(const Words& command, const Words& variables = {}) const {
    const auto succeeded = run_tool(command, variables, options_.is_verbose);
    if (!succeeded) return fail(succeeded.error());
    return *succeeded ? Step() : fail(Error{});
  }

  [[nodiscard]] Step clang(const Words& words, const Words& variables = {}) const {
    return tool(Words{toolchain_.clang, "--driver-mode=g++", "-Qunused-arguments"} + words,
                variables);
  }

  /// A plain source may call either dialect's host functions.
  [[nodiscard]] Words flags_for(Language language) const {
    Words flags{"-isystem", toolchain_.headers / "common"};
    if (language != Language::ascendc)
      flags = flags + Words{"-isystem", toolchain_.headers / "cuda"};
    if (language != Language::cuda)
      flags = flags + Words{"-isystem", toolchain_.headers / "ascendc", "-idirafter", scratch_};
    flags = flags + refusing_flags_ + lenient + options_.common_flags;
    return language == Language::c ? flags : flags + Words{"-std=c++17"} + options_.cxx_flags;
  }

  [[nodiscard]] Words host_flags(const Input& input) const {
    // Programs check their results with sums that overflow, and expect what the kernel got.
    // The last flag keeps the symbols of inlined functions, by which a launch's stub is known.
    Words flags = Words{"-fPIC", "-gline-tables-only", "-fwrapv", "-fdebug-info-for-profiling"} +
                  options_.host_flags;
    auto [asked, file, target] = options_.dependencies;
    if (asked.empty()) return flags;
    // Clang would name its own output, which is a temporary file.
    if (options_.goal == Goal::preprocessed) {
      if (target.empty())
        target = options_.output_directory / Path(input.path).filename().replace_extension(".o");
    } else {
      if (target.empty()) target = object_of(input);
      if (file.empty()) file = Path(object_of(input)).replace_extension(".d");
    }
    return flags + asked + Words{"-MT", target} + (file.empty() ? Words{} : Words{"-MF", file});
  }

  /// One side of a file with kernels. `flags` say which, and what to make of it.
  Step compile_side(const Input& input, const Words& flags, const Words& making) {
    const bool is_cuda = input.language == Language::cuda;
    const Words mode = Words{"-nocudainc",
                             "-nocudalib",
                             "--cuda-path=" + toolchain_.headers.string(),
                             "--no-cuda-version-check",
                             "-Wno-unknown-cuda-version",
                             "--cuda-gpu-arch=" + options_.architecture,
                             "--cuda-feature=+ptx85",
                             "-Xclang",
                             "-target-sdk-version=12.0"} +
                       flags_for(input.language) + flags;
    const Words source{
        "-include",
        toolchain_.headers / (is_cuda ? "cuda/accelscope_cuda.h" : "ascendc/accelscope_ascendc.h"),
        "-x", "cuda", input.path};
    if (is_cuda || options_.goal == Goal::preprocessed) return clang(mode + source + making);

    const std::string expanded = temporary(".cui");
    if (auto done = clang(mode + source + Words{"-E", "-o", expanded}); !done) return done;
    auto adapted = read_file(expanded).and_then(
        [&](const std::string& text) { return write_file(expanded, adapt_ascend_source(text)); });
    if (!adapted) return adapted;
    // Clang takes no preprocessed CUDA, so it is preprocessed again, to no effect.
    Words again;
    for (auto word = mode.begin(); word != mode.end(); ++word) {
      if (*word != "-include") {
        again.push_back(*word);
      } else if (++word == mode.end()) {
        break;
      }
    }
    return clang(again + Words{"-MF", temporary(".d"), "-x", "cuda", expanded} + making);
  }

  Step write_launch_headers(const Input& input) const {
    for (const auto& [name, text] : launch_headers_for(read_file(input.path).value_or(""))) {
      if (auto written = write_file(scratch_ / name, text); !written) return written;
    }
    return {};
  }

  Step compile_host(const Input& input, const Words& making) {
    if (has_kernels(input))
      return compile_side(input, Words{"--cuda-host-only"} + host_flags(input), making);
    return clang(flags_for(input.language) + host_flags(input) +
                 Words{"-x", input.language == Language::c ? "c" : "c++", input.path} + making);
  }

  Step preprocess(const Input& input) {
    return compile_host(input, {"-E", "-o", options_.output.empty() ? "-" : options_.output});
  }

  Step compile(const Input& input, const std::string& object) {
    if (!has_kernels(input)) return compile_host(input, {"-c", "-o", object});
    const std::string bitcode = temporary(".bc");
    const std::string log = temporary(".log");
    // The host's side gives the warnings. Small locals start as zero, so that no check depends on
    // a value that LLVM may take to be anything.
    Step step = compile_side(
        input,
        {"--cuda-device-only", "-Wno-everything", "-g", "-O0", "-Xclang", "-disable-O0-optnone",
         "-Xclang", "-disable-llvm-passes", "-fno-strict-return", "-fno-math-errno",
         "-ftrivial-auto-var-init=zero", "-ftrivial-auto-var-init-max-size=8"},
        {"-Xclang", "-diagnostic-log-file", "-Xclang", log, "-c", "-emit-llvm", "-o", bitcode});
    if (!step) {
      for (const std::string_view feature : features_behind(read_file(log).value_or("")))
        fmt::print(stderr, "note: accelscope cc does not support {}\n", feature);
      return step;
    }
    const auto code = read_file(bitcode);
    if (!code) return fail(code.error());

    const std::string tag =
        fmt::format("{}{:016x}", input.language == Language::cuda ? cuda_tag : ascendc_tag,
                    std::hash<std::string>()(
                        *code + (options_.goal == Goal::objects ? object : options_.output)));
    const std::string record =
        fmt::format("{}{}\n{}\n{}", device_code_mark, tag, code->size(), *code);
    const std::string binary = temporary(".fatbin");
    const std::string host_object = temporary(".o");
    step = write_file(binary, tag + '\0' + (options_.is_relocatable ? record : "")).and_then([&] {
      Words making{"-Xclang",  "-fcuda-include-gpubinary", "-Xclang", binary, "-c", "-o",
                   host_object};
      if (options_.is_relocatable) making.push_back("-fpass-plugin=" + toolchain_.pass.string());
      return compile_host(input, making);
    });
    if (!step) return step;
    if (options_.is_relocatable) {
      return clang({"-r", "-nostdlib", host_object,
                    fmt::format("-Wl,--defsym={}=0", unit_symbol(tag)), "-o", object});
    }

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

  [[nodiscard]] Step archive(Words objects) const {
    const std::string output = output_or("a.a");
    std::erase_if(objects, [](const std::string& word) { return word.starts_with('-'); });
    unlink(output.c_str());
    return tool(Words{"ar", "qcs", output} + objects);
  }

  /// Device code is linked with the program, so the object that stands for this step is empty.
  [[nodiscard]] Step write_device_link() const {
    return clang({"-c", "-x", "c", "/dev/null", "-o", output_or("a_dlink.o")});
  }

  Step link(const Words& inputs) {
    const std::string output = output_or("a.out");
    Words flags = flags_for_archived_units(inputs) + options_.link_flags +
                  Words{toolchain_.runtime,
                        "-Xlinker",
                        "-rpath",
                        "-Xlinker",
                        toolchain_.runtime.parent_path(),
                        wrapped,
                        "-pthread",
                        "-o",
                        output};
    if (options_.goal == Goal::shared_library) flags = flags + Words{"-shared", "-Wl,-z,nodelete"};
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
  Words refusing_flags_;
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
  const bool is_for_each = options.goal == Goal::objects || options.goal == Goal::preprocessed;
  if (is_for_each && sources == 0) return fail("no source to compile; see accelscope cc --help");
  if (is_for_each && sources > 1 && !options.output.empty())
    return fail("with -c or -E, -o can name the result of only one source");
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
  hide_toolkit_from_environment();
  const Step built = Build(options, toolchain, scratch).run();
  std::filesystem::remove_all(scratch, error);
  if (!built && !built.error().message.empty()) return fail(built.error());
  return built.has_value();
}

}  // namespace accelscope::kernel
