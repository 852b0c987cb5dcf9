#include "backends/ascend/check/kernels.h"

#include <algorithm>

namespace accelscope::ascend {

const KernelInfo* Kernels::Function::info() const {
  if (!file) return nullptr;
  const KernelInfo* found = symbol.empty() ? nullptr : file->find(symbol, std::nullopt);
  return found != nullptr ? found : file->find(name, key);
}

void Kernels::add_file(Word handle, KernelFile file) {
  const std::lock_guard lock(mutex_);
  files_[handle] = std::make_shared<const KernelFile>(std::move(file));
}

void Kernels::add_function(Word handle, Word file, Function function) {
  function.file = this->file(file);
  const std::lock_guard lock(mutex_);
  functions_[handle] = std::move(function);
}

Kernels::Function Kernels::function(Word handle) const {
  const std::lock_guard lock(mutex_);
  const auto found = functions_.find(handle);
  return found != functions_.end() ? found->second : Function{};
}

std::shared_ptr<const KernelFile> Kernels::file(Word handle) const {
  const std::lock_guard lock(mutex_);
  const auto found = files_.find(handle);
  return found != files_.end() ? found->second : nullptr;
}

void Kernels::set_size_info(std::vector<Word> words) {
  const std::lock_guard lock(mutex_);
  size_infos_[std::this_thread::get_id()] = std::move(words);
}

std::optional<std::vector<Kernels::Word>> Kernels::take_size_info() {
  const std::lock_guard lock(mutex_);
  auto pending = size_infos_.extract(std::this_thread::get_id());
  return pending ? std::optional(std::move(pending.mapped())) : std::nullopt;
}

void Kernels::add_size_array(Word key, SizeArray array) {
  constexpr std::size_t most_kept = 1024;
  const std::lock_guard lock(mutex_);
  size_arrays_.emplace_front(key, array);
  if (size_arrays_.size() > most_kept) size_arrays_.pop_back();
}

std::optional<Kernels::SizeArray> Kernels::size_array(Word key) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(size_arrays_, key, &std::pair<Word, SizeArray>::first);
  return found != size_arrays_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace accelscope::ascend
