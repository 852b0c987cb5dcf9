#include "kernel/driver/flags.h"

#include <array>

namespace accelscope::kernel {
namespace {

using Value = Flag::Value;

constexpr auto flags = std::to_array<Flag>({
    {"h", "help", Value::none, Effect::help},
    {"V", "version", Value::none, Effect::version},
    {"v", "verbose", Value::none, Effect::verbose},
    {"optf", "options-file", Value::separate, Effect::options_file},
    {"o", "output-file", Value::separate, Effect::output},
    {"odir", "output-directory", Value::separate, Effect::output_directory},
    {"x", "x", Value::separate, Effect::language},
    {"link", "link", Value::none, Effect::link},
    {"c", "compile", Value::none, Effect::compile},
    {"dw", "device-w", Value::none, Effect::compile},
    {"dc", "device-c", Value::none, Effect::compile_relocatable},
    {"rdc", "relocatable-device-code", Value::separate, Effect::relocatable},
    {"dlink", "device-link", Value::none, Effect::device_link},
    {"shared", "shared", Value::none, Effect::shared},
    {"lib", "lib", Value::none, Effect::archive},
    {"E", "preprocess", Value::none, Effect::preprocess},
    {"M", "generate-dependencies", Value::none, Effect::list_dependencies},
    {"MM", "generate-nonsystem-dependencies", Value::none, Effect::list_dependencies},
    {"MD", "generate-dependencies-with-compile", Value::none, Effect::write_dependencies},
    {"MMD", "generate-nonsystem-dependencies-with-compile", Value::none,
     Effect::write_dependencies},
    {"MF", "dependency-output", Value::separate, Effect::dependency_file},
    {"MT", "dependency-target-name", Value::separate, Effect::dependency_target},
    {"MP", "generate-dependency-targets", Value::none, Effect::for_host},
    {"I", "include-path", Value::attached, Effect::include_path},
    {"isystem", "system-include", Value::separate, Effect::include_path},
    {"D", "define-macro", Value::attached, Effect::define},
    {"U", "undefine-macro", Value::attached, Effect::for_both_sides},
    {"include", "pre-include", Value::separate, Effect::for_both_sides},
    {"std", "std", Value::separate, Effect::standard},
    {"arch", "gpu-architecture", Value::separate, Effect::architecture},
    {"gencode", "generate-code", Value::separate, Effect::generate_code},
    {"O", "optimize", Value::attached, Effect::optimize},
    {"g", "debug", Value::none, Effect::for_host},
    {"w", "disable-warnings", Value::none, Effect::no_warnings},
    {"Werror", "Werror", Value::separate, Effect::warnings_as_errors},
    {"Xcompiler", "compiler-options", Value::separate, Effect::host_compiler_flags},
    {"l", "library", Value::attached, Effect::library},
    {"L", "library-path", Value::attached, Effect::library_path},
    {"Xlinker", "linker-options", Value::separate, Effect::linker_flags},
    {"m", "machine", Value::attached, Effect::machine},

    {"code", "gpu-code", Value::separate, Effect::none},
    {"G", "device-debug", Value::none, Effect::none},
    {"lineinfo", "generate-line-info", Value::none, Effect::none},
    {"dopt", "dopt", Value::separate, Effect::none},
    {"dlto", "dlink-time-opt", Value::none, Effect::none},
    {"ccbin", "compiler-bindir", Value::separate, Effect::none},
    {"allow-unsupported-compiler", "allow-unsupported-compiler", Value::none, Effect::none},
    {"forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler", Value::none,
     Effect::none},
    {"forward-unknown-to-host-linker", "forward-unknown-to-host-linker", Value::none, Effect::none},
    {"cudart", "cudart", Value::separate, Effect::none},
    {"cudadevrt", "cudadevrt", Value::separate, Effect::none},
    {"default-stream", "default-stream", Value::separate, Effect::none},
    {"expt-relaxed-constexpr", "expt-relaxed-constexpr", Value::none, Effect::none},
    {"extended-lambda", "extended-lambda", Value::none, Effect::none},
    {"expt-extended-lambda", "expt-extended-lambda", Value::none, Effect::none},
    {"restrict", "restrict", Value::none, Effect::none},
    {"maxrregcount", "maxrregcount", Value::separate, Effect::none},
    {"extra-device-vectorization", "extra-device-vectorization", Value::none, Effect::none},
    {"Xptxas", "ptxas-options", Value::separate, Effect::none},
    {"Xnvlink", "nvlink-options", Value::separate, Effect::none},
    {"Xfatbin", "fatbin-options", Value::separate, Effect::none},
    {"Xcudafe", "Xcudafe", Value::separate, Effect::none},
    {"no-compress", "no-compress", Value::none, Effect::none},
    {"t", "threads", Value::attached, Effect::none},
    {"split-compile", "split-compile", Value::separate, Effect::none},
    {"res-usage", "resource-usage", Value::none, Effect::none},
    {"src-in-ptx", "source-in-ptx", Value::none, Effect::none},
    {"diag-suppress", "diag-suppress", Value::separate, Effect::none},
    {"err-no", "display-error-number", Value::none, Effect::none},
    {"Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets", Value::none, Effect::none},
    {"Wreorder", "Wreorder", Value::none, Effect::for_host},
    {"Wno-deprecated-declarations", "Wno-deprecated-declarations", Value::none, Effect::for_host},

    {"use_fast_math", "use_fast_math", Value::none, Effect::inexact},
    {"ftz", "ftz", Value::separate, Effect::inexact},
    {"prec-div", "prec-div", Value::separate, Effect::inexact},
    {"prec-sqrt", "prec-sqrt", Value::separate, Effect::inexact},
    {"fmad", "fmad", Value::separate, Effect::inexact},

    {"npu-arch", "npu-arch", Value::separate, Effect::npu_architecture},
    {"cce-auto-sync", "cce-auto-sync", Value::optional, Effect::auto_sync},
    {"cce-enable-sanitizer", "cce-enable-sanitizer", Value::none, Effect::none},

    {"ptx", "ptx", Value::none, Effect::refused},
    {"cubin", "cubin", Value::none, Effect::refused},
    {"fatbin", "fatbin", Value::none, Effect::refused},
    {"cuda", "cuda", Value::none, Effect::refused},
    {"optix-ir", "optix-ir", Value::none, Effect::refused},
    {"ltoir", "ltoir", Value::none, Effect::refused},
    {"keep", "keep", Value::none, Effect::refused},
    {"save-temps", "save-temps", Value::none, Effect::refused},
    {"dryrun", "dryrun", Value::none, Effect::refused},
    {"run", "run", Value::none, Effect::refused},
});

}  // namespace

std::optional<FlagUse> find_flag(std::string_view word) {
  const bool is_long = word.starts_with("--");
  word.remove_prefix(is_long ? 2 : 1);
  const std::string_view name = word.substr(0, word.find('='));
  for (const Flag& flag : flags) {
    if (name != (is_long ? flag.long_name : flag.short_name)) continue;
    if (name == word) return FlagUse{&flag, std::nullopt};
    if (flag.value != Value::none) return FlagUse{&flag, std::string(word.substr(name.size() + 1))};
  }
  for (const Flag& flag : flags) {
    if (is_long || flag.value != Value::attached || !word.starts_with(flag.short_name)) continue;
    const std::string value(word.substr(flag.short_name.size()));
    // `-march=native` is not `-m arch=native`.
    const bool takes_number = flag.effect == Effect::machine || flag.effect == Effect::none;
    if (!takes_number || value.find_first_not_of("0123456789") == std::string::npos)
      return FlagUse{&flag, value};
  }
  return std::nullopt;
}

}  // namespace accelscope::kernel
