#include "kernel/driver/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>
#include <optional>
#include <set>

#include "kernel/driver/flags.h"
#include "kernel/driver/toolkit.h"
#include "kernel/driver/words.h"

namespace accelscope::kernel {
namespace {

using Goal = Options::Goal;

/// That of the device that programs see.
constexpr int device_architecture = 80;
constexpr std::array clang_architectures{35, 37, 50, 52, 53, 60, 61, 62,
                                         70, 72, 75, 80, 86, 87, 89, 90};
constexpr int max_options_files = 100;

Language language_of(const std::string& path) {
  const std::string extension = Path(path).extension();
  if (extension == ".cu") return Language::cuda;
  if (extension == ".asc") return Language::ascendc;
  if (extension == ".c") return Language::c;
  if (extension != ".cpp" && extension != ".cc" && extension != ".cxx") return Language::linked;
  const bool is_kernel =
      read_file(path).value_or("").find("kernel_operator.h") != std::string::npos;
  return is_kernel ? Language::ascendc : Language::cxx;
}

bool is_for_linker(const std::string& path) {
  const std::string extension = Path(path).extension();
  return extension == ".o" || extension == ".obj" || extension == ".a" || extension == ".so" ||
         path.find(".so.") != std::string::npos;
}

/// The code that the device would run: the newest that it can, or else the oldest there is.
std::string choose_architecture(const std::set<int>& asked) {
  const auto newer = asked.upper_bound(device_architecture);
  const int number = asked.empty()            ? device_architecture
                     : newer == asked.begin() ? *newer
                                              : *std::prev(newer);
  int known = clang_architectures.front();
  for (const int each : clang_architectures) known = each <= number ? each : known;
  return fmt::format("sm_{}", known);
}

class Parser {
 public:
  explicit Parser(std::span<const std::string> words) : words_(words.begin(), words.end()) {}

  Result<Options> parse() {
    while (!words_.empty()) {
      const std::string word = next_word();
      if (!word.starts_with('-')) {
        options_.inputs.push_back({word, language_of(word)});
      } else if (const auto taken = take_flag(word); !taken) {
        return fail(taken.error());
      }
    }
    for (Input& input : options_.inputs) {
      if (input.path.starts_with('-') || is_for_linker(input.path)) continue;
      input.language = language_.value_or(input.language);
      if (input.language == Language::linked) {
        return fail(
            "{} is not a .cu, .asc, .cpp, .c, .o, .a or .so file; -x cu compiles any file as CUDA",
            input.path);
      }
    }
    options_.architecture = choose_architecture(architectures_);
    return std::move(options_);
  }

 private:
  std::string next_word() {
    std::string word = std::move(words_.front());
    words_.pop_front();
    return word;
  }

  Result<> take_flag(const std::string& word) {
    auto use = find_flag(word);
    if (!use) {
      // The host compiler's, which nvcc passes on where CMake tells it to.
      if (word.starts_with("-W") || word.starts_with("-f") || word.starts_with("-m") ||
          word == "-pthread" || word == "-rdynamic") {
        add_host_compiler_flag(word);
        return {};
      }
      return fail("{} is not an option of cc; see accelscope cc --help", word);
    }
    if (use->flag->value >= Flag::Value::separate && !use->value) {
      if (words_.empty()) return fail("{} needs a value", word);
      use->value = next_word();
    }
    return apply(*use->flag, use->value.value_or(""));
  }

  Result<> apply(const Flag& flag, const std::string& value) {
    const std::string name = fmt::format("-{}", flag.short_name);
    switch (flag.effect) {
      case Effect::help:
        return aim_at(Goal::help);
      case Effect::version:
        return aim_at(Goal::version);
      case Effect::link:
        return aim_at(Goal::program);
      case Effect::compile:
        return aim_at(Goal::objects);
      case Effect::device_link:
        return aim_at(Goal::device_link);
      case Effect::shared:
        return aim_at(Goal::shared_library);
      case Effect::archive:
        return aim_at(Goal::archive);
      case Effect::preprocess:
        return aim_at(Goal::preprocessed);
      case Effect::compile_relocatable:
        options_.is_relocatable = true;
        return aim_at(Goal::objects);
      case Effect::list_dependencies:
        options_.dependencies.flags.push_back(name);
        return aim_at(Goal::preprocessed);
      case Effect::options_file:
        return read_options_files(value);
      case Effect::language:
        return set_language(value);
      case Effect::architecture:
        return add_architecture(value);
      case Effect::generate_code:
        return add_generated_code(value);
      case Effect::standard:
        return set_standard(value);
      case Effect::relocatable:
        if (value != "true" && value != "false")
          return fail("-rdc must be true or false, not {}", value);
        options_.is_relocatable = value == "true";
        break;
      case Effect::machine:
        if (value != "64") return fail("cc builds only 64-bit programs, not -m{}", value);
        break;
      case Effect::npu_architecture:
        if (value != "dav-2201") return fail("cc has only --npu-arch=dav-2201, not {}", value);
        break;
      case Effect::auto_sync:
        return set_auto_sync(value);
      case Effect::refused:
        return fail(
            "cc does not support --{}: it makes objects, libraries and programs for `accelscope "
            "check`",
            flag.long_name);
      case Effect::verbose:
        options_.is_verbose = true;
        break;
      case Effect::output:
        options_.output = value;
        break;
      case Effect::output_directory:
        options_.output_directory = value;
        break;
      case Effect::write_dependencies:
        options_.dependencies.flags.push_back(name);
        break;
      case Effect::dependency_file:
        options_.dependencies.file = value;
        break;
      case Effect::dependency_target:
        options_.dependencies.target = value;
        break;
      case Effect::optimize:
        options_.host_flags.push_back(name + value);
        break;
      case Effect::for_host:
        options_.host_flags.push_back(name);
        break;
      case Effect::no_warnings:
        options_.host_flags.emplace_back("-Wno-everything");
        break;
      case Effect::define:
        add_definitions(value);
        break;
      case Effect::inexact:
        warn_if_inexact(flag, value);
        break;
      case Effect::none:
        break;
      default:
        for (const std::string& each : split(value, list_separators(flag))) add_item(flag, each);
    }
    return {};
  }

  static std::string_view list_separators(const Flag& flag) {
    return flag.effect == Effect::host_compiler_flags || flag.effect == Effect::linker_flags ? ", "
                                                                                             : ",";
  }

  /// One of a list that a flag takes.
  void add_item(const Flag& flag, const std::string& item) {
    if (flag.effect == Effect::host_compiler_flags) {
      add_host_compiler_flag(item);
    } else if (flag.effect == Effect::linker_flags) {
      options_.inputs.push_back({"-Wl," + item});
    } else if (flag.effect == Effect::library || flag.effect == Effect::library_path) {
      if (flag.effect == Effect::library && is_toolkit_library(item)) return;
      options_.inputs.push_back({fmt::format("-{}{}", flag.short_name, item)});
    } else if (flag.effect == Effect::warnings_as_errors) {
      // The other kinds are nvcc's own warnings.
      if (item == "all-warnings") options_.host_flags.emplace_back("-Werror");
      if (item == "reorder" || item == "deprecated-declarations")
        options_.host_flags.push_back("-Werror=" + item);
    } else if (flag.effect != Effect::include_path || !has_toolkit_headers(item)) {
      options_.common_flags.push_back(fmt::format("-{}", flag.short_name));
      options_.common_flags.push_back(item);
    }
  }

  /// `-DA,B` defines two macros. What follows a `=` is kept as it is.
  void add_definitions(std::string_view list) {
    for (std::size_t end = 0;
         (end = list.find_first_of(",=(")) != std::string::npos && list[end] == ',';) {
      options_.common_flags.push_back(fmt::format("-D{}", list.substr(0, end)));
      list.remove_prefix(end + 1);
    }
    options_.common_flags.push_back(fmt::format("-D{}", list));
  }

  void add_host_compiler_flag(const std::string& flag) {
    const std::string start = flag.substr(0, 2);
    if (start == "-D" || start == "-U" || start == "-I" || start == "-l" || start == "-L" ||
        flag.starts_with("-std=") || flag == "-shared") {
      words_.push_front(flag);
    } else if (flag.starts_with("-Wl,")) {
      options_.inputs.push_back({flag});
    } else {
      options_.host_flags.push_back(flag);
      options_.link_flags.push_back(flag);
    }
  }

  void warn_if_inexact(const Flag& flag, const std::string& value) {
    const bool is_exact = flag.short_name.starts_with("prec") ? value == "true" : value == "false";
    if (is_exact || flag.short_name == "fmad") return;
    options_.warnings.push_back(fmt::format(
        "--{} has no effect: kernels keep full precision and denormal numbers", flag.long_name));
  }

  /// Makefiles give `-shared` to every step, and `-c` with `-M`. The earlier stop wins.
  Result<> aim_at(Goal goal) {
    options_.goal = std::max(options_.goal, goal);
    return {};
  }

  Result<> read_options_files(const std::string& paths) {
    for (const std::string& path : split(paths, ",")) {
      if (++options_files_ > max_options_files)
        return fail("the options file {} includes itself", path);
      const auto text = read_file(path);
      if (!text) return fail(text.error());
      const Words more = split(*text, " \t\r\n");
      words_.insert(words_.begin(), more.begin(), more.end());
    }
    return {};
  }

  Result<> set_language(const std::string& name) {
    if (name == "cu")
      language_ = Language::cuda;
    else if (name == "asc")
      language_ = Language::ascendc;
    else if (name == "c++")
      language_ = Language::cxx;
    else if (name == "c")
      language_ = Language::c;
    else
      return fail("-x takes cu, asc, c++ or c, not {}", name);
    return {};
  }

  Result<> set_auto_sync(const std::string& value) {
    const bool is_off = value == "off";
    if (!is_off && !value.empty() && value != "on")
      return fail("--cce-auto-sync must be on or off, not {}", value);
    options_.common_flags.push_back(
        fmt::format("-{}__ACCELSCOPE_MANUAL_SYNC__", is_off ? 'D' : 'U'));
    return {};
  }

  Result<> set_standard(const std::string& name) {
    const bool is_cxx = name.starts_with("c++") || name.starts_with("gnu++");
    if (!is_cxx || name.ends_with("98") || name.ends_with("03"))
      return fail("-std takes c++11 or later, not {}", name);
    options_.cxx_flags.push_back("-std=" + name);
    return {};
  }

  Result<> add_architecture(std::string_view name) {
    if (name == "native" || name == "all" || name == "all-major") return {};
    int number = 0;
    if (name.starts_with("sm_") || name.starts_with("compute_") || name.starts_with("lto_")) {
      std::from_chars(name.data() + name.find('_') + 1, name.data() + name.size(), number);
    }
    if (number <= 0) return fail("{} is not an architecture such as sm_80 or compute_80", name);
    architectures_.insert(number);
    return {};
  }

  Result<> add_generated_code(const std::string& specification) {
    constexpr std::string_view key = "arch=";
    for (const std::string& part : split(specification, ",")) {
      if (part.starts_with(key)) return add_architecture(part.substr(key.size()));
    }
    return fail("-gencode takes arch=compute_80,code=sm_80 or the like, not {}", specification);
  }

  std::deque<std::string> words_;
  Options options_;
  std::optional<Language> language_;
  std::set<int> architectures_;
  int options_files_ = 0;
};

}  // namespace

const char* const usage =
    R"(Build CUDA C++ or Ascend C for the CPU, so that `accelscope check` sees every access
Usage: accelscope cc [OPTIONS] SOURCE... -o PROGRAM

Sources end in .cu, .asc, .cpp or .c; objects and libraries in .o, .a or .so.
The options are nvcc's, and have its long names too:
  -o FILE, -odir DIR       Where the result goes
  -c, -shared, -lib        Make objects, a shared library or an archive
  -dc, -rdc=true, -dlink   Let device code use that of other files
  -E, -M, -MM              Preprocess, or list dependencies
  -MD, -MMD, -MF, -MT, -MP Write dependencies while compiling
  -x cu|asc|c++|c          The language of all sources
  -I, -isystem, -include, -D, -U, -std, -l, -L
  -arch, -gencode          Set __CUDA_ARCH__ (default: sm_80)
  -O, -g, -w, -Werror KIND For the host's code; kernels are always checked in full
  -Xcompiler, -Xlinker     Pass flags to Clang, for the host's code, or to the linker
  --cce-auto-sync=on|off   Whether Ascend's compiler would add flags between pipes
  -optf FILE               Read more options from a file
  -v                       Print each command
Options that only tune a GPU's code, such as -G, -lineinfo, -Xptxas and -maxrregcount, are accepted.
)";

Result<Options> parse_options(std::span<const std::string> words) { return Parser(words).parse(); }

}  // namespace accelscope::kernel
