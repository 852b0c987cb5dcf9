#include "kernel/driver/options.h"

#include <algorithm>
#include <array>

namespace accelscope::kernel {
namespace {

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

}  // namespace

const char* const usage =
    R"(Build CUDA C++ or Ascend C for the CPU, so that `accelscope check` sees every access
Usage: accelscope cc [OPTIONS] SOURCE... -o PROGRAM
)";

Result<Options> parse_options(std::span<const std::string> words) {
  Options options;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    const std::string flag = word.substr(0, 2);
    if (!word.starts_with('-')) {
      options.inputs.push_back({word, language_of(word)});
    } else if (word == "-h" || word == "--help") {
      options.goal = Options::Goal::help;
    } else if (word == "-c" || word == "-dc") {
      options.goal = Options::Goal::objects;
      options.is_relocatable |= word == "-dc";
    } else if (word == "-rdc=true") {
      options.is_relocatable = true;
    } else if (word == "-shared") {
      options.goal = Options::Goal::shared_library;
    } else if (word == "-v") {
      options.is_verbose = true;
    } else if (word.starts_with("-std=")) {
      options.cxx_flags.push_back(word);
    } else if (flag == "-O" || word == "-g") {
      options.host_flags.push_back(word);
    } else if (flag == "-o" || flag == "-I" || flag == "-D" || flag == "-l" || flag == "-L") {
      if (word == flag && index + 1 == words.size()) return fail("{} needs a value", word);
      const std::string value = word == flag ? words[++index] : word.substr(2);
      if (flag == "-o") options.output = value;
      if (flag == "-I" || flag == "-D") options.common_flags.push_back(flag + value);
      if (flag == "-l" || flag == "-L") options.inputs.push_back({flag + value});
    } else {
      return fail("{} is not an option of cc", word);
    }
  }
  return options;
}

}  // namespace accelscope::kernel
