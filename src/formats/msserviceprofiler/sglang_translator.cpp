#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "formats/msserviceprofiler/translator.h"

namespace accelscope::formats::msserviceprofiler {
namespace {

/// Each rank has a scheduler of its own, and all of them do and mark the same.
constexpr auto marked_by_all_ranks = std::to_array<std::string_view>(
    {"recvReq", "processReq", "Enqueue", "Queue", "Dequeue", "HitCache", "allocate", "free",
     "batchFrameworkProcessing", "postprocess", "PrefillEnd", "DecodeEnd"});

/// The ids in a list as Python prints it. None if `text` is not one, or needed escapes.
std::vector<std::string> ids_in(std::string_view text) {
  if (!text.starts_with("['") || !text.ends_with("']") || text.size() < 5 ||
      text.find('\\') != std::string_view::npos) {
    return {};
  }
  constexpr std::string_view separator = "', '";
  text = text.substr(2, text.size() - 4);
  std::vector<std::string> ids;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    ids.emplace_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  ids.emplace_back(text);
  return ids;
}

void read_as_number(Mark& mark, std::string_view key) {
  const std::string_view text = mark.text(key);
  double number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc())
    mark.set(key, number);
}

class SglangTranslator final : public Translator {
 public:
  explicit SglangTranslator(bool is_leading_rank) : is_leading_rank_(is_leading_rank) {}

 private:
  void translate(Mark mark) override {
    if (!is_leading_rank_ && std::ranges::count(marked_by_all_ranks, mark.name) != 0) return;
    const bool follows_enqueue = std::exchange(follows_enqueue_, mark.name == "Enqueue");
    if (mark.name == "httpReq" && mark.requests.size() == 1) {
      pick_own_id(mark.requests.front());
    } else if (mark.name == "httpRes" && mark.integer("stream") == 0) {
      mark.set("last", 1);
    } else if (mark.name == "HitCache") {
      read_as_number(mark, "hitRate");
    } else if (const auto size = mark.integer("QueueSize"); size && mark.name == "Queue") {
      // It is measured just before the request joins.
      waiting_ = *size + (follows_enqueue ? 1 : 0);
      mark.set("QueueSize", *waiting_);
    } else if (mark.name == "batchFrameworkProcessing" && waiting_) {
      mark.set("QueueSize", *waiting_);
    }
    put(std::move(mark));
  }

  /// A call with several prompts is marked once for each, every time with the list of them all.
  void pick_own_id(std::string& id) {
    if (id != list_ || unannounced_.empty()) {
      list_ = id;
      unannounced_ = ids_in(id);
      std::ranges::reverse(unannounced_);
    }
    if (unannounced_.empty()) return;
    id = std::move(unannounced_.back());
    unannounced_.pop_back();
  }

  bool is_leading_rank_;
  bool follows_enqueue_ = false;
  std::optional<std::int64_t> waiting_;
  std::string list_;
  std::vector<std::string> unannounced_;
};

}  // namespace

std::unique_ptr<Translator> sglang_translator(bool is_leading_rank) {
  return std::make_unique<SglangTranslator>(is_leading_rank);
}

}  // namespace accelscope::formats::msserviceprofiler
