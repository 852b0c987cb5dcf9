#include <algorithm>
#include <unordered_set>

#include "formats/msserviceprofiler/translator.h"

namespace accelscope::formats::msserviceprofiler {
namespace {

/// vLLM puts "-" and eight hex digits after a client's id.
std::string_view without_suffix(std::string_view id) {
  constexpr std::size_t length = 9;
  const bool has_one = id.size() > length &&
                       id.find_last_not_of("0123456789abcdef") == id.size() - length &&
                       id[id.size() - length] == '-';
  return has_one ? id.substr(0, id.size() - length) : id;
}

/// And before it, the number of the choice and "_" if several were asked for.
std::string_view without_choice(std::string_view id) {
  const std::size_t end = id.find_first_not_of("0123456789");
  return end != 0 && end != std::string_view::npos && id[end] == '_' ? id.substr(end + 1) : id;
}

bool joins_waiting(const Mark& mark) {
  return mark.name == "Enqueue" && mark.text("QueueName") == "WAITING";
}

class VllmTranslator final : public Translator {
 public:
  void finish() override { release(UINT64_MAX); }

 private:
  /// A request that finishes is freed, and one that arrives is queued. One that is preempted is
  /// both, while a batch is formed. So these marks wait here until that batch says when it began.
  void translate(Mark mark) override {
    constexpr std::size_t most_held = 1U << 16U;
    if (mark.name == "batchFrameworkProcessing") {
      release(mark.begin);
    } else if (!held_.empty() || mark.name == "Free" || joins_waiting(mark)) {
      held_.push_back(std::move(mark));
      if (held_.size() == most_held) finish();
      return;
    }
    pass(std::move(mark));
  }

  void release(std::uint64_t forming_since) {
    std::unordered_set<std::string> preempted;
    for (const Mark& mark : held_) {
      if (joins_waiting(mark) && mark.end >= forming_since)
        preempted.insert(mark.requests.begin(), mark.requests.end());
    }
    for (Mark& mark : held_) {
      const bool is_preempted = mark.end >= forming_since && !mark.requests.empty() &&
                                preempted.contains(mark.requests.front());
      if (mark.name == "Free" && is_preempted) imply(mark, "Schedule", "Retract", mark.requests);
      if (mark.name == "Free" && !is_preempted) imply(mark, "Request", "Finish", mark.requests);
      if (joins_waiting(mark) && !is_preempted) imply(mark, "Schedule", "recvReq", mark.requests);
      pass(std::move(mark));
    }
    held_.clear();
  }

  Mark& imply(const Mark& cause, const char* domain, const char* name,
              std::vector<std::string> requests = {}) {
    put(cause.instant(domain, name));
    translated.back().requests = std::move(requests);
    return translated.back();
  }

  void pass(Mark mark) {
    if (mark.name == "Enqueue" || mark.name == "Dequeue") return note_queue(std::move(mark));
    if (mark.name == "detokenize") return hand_out(std::move(mark));
    if (mark.name == "httpReq") {
      arrived_.insert(mark.requests.begin(), mark.requests.end());
    } else if (mark.name == "httpRes") {
      answer(mark);
    } else if (mark.name == "KVCacheStatus" || mark.name == "Free") {
      note_level(mark);
    } else if (mark.name == "CacheHitRate") {
      mark.name = "HitCache";
      mark.rename("hitCache", "hitRate");
    } else if (mark.name == "_prepare_inputs") {
      mark.name = "preprocess";
    } else if (mark.name == "batchFrameworkProcessing" && waiting_) {
      mark.set("QueueSize", *waiting_);
    }
    put(std::move(mark));
  }

  void note_queue(Mark mark) {
    // What the list of running requests does follows from the other marks.
    if (mark.text("QueueName") != "WAITING") return;
    waiting_ = mark.integer("QueueSize");
    if (waiting_) imply(mark, "Schedule", "Queue").set("QueueSize", *waiting_);
    put(std::move(mark));
  }

  static void note_level(Mark& mark) {
    const bool is_free = mark.name == "Free";
    const auto free = mark.integer(is_free ? "deviceBlock" : "FreeBlocks");
    const auto total = mark.integer("TotalBlocks");
    mark = mark.instant("KVCache", is_free ? "free" : "allocate");
    if (free) mark.set("FreeBlocks", *free);
    // One block stands for "none". It is never free, and would look leaked.
    if (total) mark.set("totalBlocks", *total - 1);
  }

  /// Only the arrival has the client's id, and no mark says what became of it.
  void link(const Mark& mark, const std::string& id) {
    if (arrived_.contains(id) || !linked_.insert(id).second) return;
    const std::string_view stem = without_suffix(id);
    for (const std::string_view parent : {stem, without_choice(stem)}) {
      if (!arrived_.contains(std::string(parent))) continue;
      imply(mark, "", "", {std::string(parent), id}).kind = Mark::Kind::link;
      return;
    }
  }

  /// Only a request's last chunk is marked, and before its tokens have been counted.
  void answer(Mark& mark) {
    for (const std::string& id : mark.requests) {
      link(mark, id);
      answered_.insert(id);
    }
    if (const auto before = mark.integer("replyTokenSize")) mark.set("replyTokenSize", *before + 1);
    mark.set("stream", 1);
    mark.set("last", 1);
  }

  /// It is marked as a step's tokens go to the HTTP layer, which is a chunk for each request.
  void hand_out(Mark mark) {
    for (const std::string& id : mark.requests) {
      if (answered_.contains(id)) {
        linked_.erase(id);
        continue;
      }
      link(mark, id);
      imply(mark, mark.domain.c_str(), "httpRes", {id}).set("stream", 1);
    }
    answered_.clear();
    put(std::move(mark));
  }

  std::vector<Mark> held_;
  std::optional<std::int64_t> waiting_;
  std::unordered_set<std::string> arrived_;
  std::unordered_set<std::string> linked_;
  std::unordered_set<std::string> answered_;  ///< In this step.
};

}  // namespace

std::unique_ptr<Translator> vllm_translator() { return std::make_unique<VllmTranslator>(); }

}  // namespace accelscope::formats::msserviceprofiler
