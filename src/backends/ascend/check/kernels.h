#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "backends/ascend/check/kernel_file.h"

namespace accelscope::ascend {

/// What the program has told the runtime ahead of its launches. Any thread may call it.
class Kernels {
 public:
  using Word = std::uint64_t;

  struct Function {
    std::shared_ptr<const KernelFile> file;
    std::string name;
    std::string symbol;  ///< In the file, if that is known.
    std::optional<Word> key;

    [[nodiscard]] const KernelInfo* info() const;
  };

  /// An array that the program fills with sizes before it launches.
  struct SizeArray {
    Address at = 0;
    Word words = 0;
  };

  void add_file(Word handle, KernelFile file);
  void add_function(Word handle, Word file, Function function);
  [[nodiscard]] Function function(Word handle) const;
  [[nodiscard]] std::shared_ptr<const KernelFile> file(Word handle) const;

  /// For the calling thread's next launch.
  void set_size_info(std::vector<Word> words);
  std::optional<std::vector<Word>> take_size_info();

  void add_size_array(Word key, SizeArray array);
  [[nodiscard]] std::optional<SizeArray> size_array(Word key) const;

 private:
  mutable std::mutex mutex_;
  std::map<Word, std::shared_ptr<const KernelFile>> files_;
  std::map<Word, Function> functions_;
  std::map<std::thread::id, std::vector<Word>> size_infos_;
  std::deque<std::pair<Word, SizeArray>> size_arrays_;  ///< The latest, newest first.
};

}  // namespace accelscope::ascend
