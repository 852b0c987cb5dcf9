#pragma once

#include <memory>
#include <vector>

#include "formats/msserviceprofiler/mark.h"
#include "formats/msserviceprofiler/survey.h"

namespace accelscope::formats::msserviceprofiler {

/// Says one process's marks again in the terms of serving/vocabulary.h. A mark that means nothing
/// there stays as it is, and is shown as a stage of its own.
class Translator {
 public:
  Translator() = default;
  Translator(const Translator&) = delete;
  Translator& operator=(const Translator&) = delete;
  Translator(Translator&&) = delete;
  Translator& operator=(Translator&&) = delete;
  virtual ~Translator() = default;

  /// They come, and go to `translated`, in the order they ended.
  void add(Mark mark, const Role& role);

  /// Gives up what it held back.
  virtual void finish() {}

  std::vector<Mark> translated;

 protected:
  virtual void translate(Mark mark) { put(std::move(mark)); }
  void put(Mark mark) { translated.push_back(std::move(mark)); }
};

std::unique_ptr<Translator> sglang_translator(bool is_leading_rank);
std::unique_ptr<Translator> vllm_translator();
std::unique_ptr<Translator> translator_for(const Role& role);

}  // namespace accelscope::formats::msserviceprofiler
