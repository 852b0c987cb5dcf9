#include "serving/vocabulary.h"

#include <algorithm>
#include <array>
#include <utility>

namespace accelscope::serving {
namespace {

constexpr auto words = std::to_array<std::pair<std::string_view, Word>>({
    // These twenty are required.
    {"httpReq", Word::http_request},
    {"tokenize", Word::tokenize},
    {"send_to_scheduler.dispatch", Word::dispatch},
    {"recvReq", Word::receive},
    {"processReq", Word::process_request},
    {"Enqueue", Word::enqueue},
    {"Queue", Word::queue},
    {"Dequeue", Word::dequeue},
    {"HitCache", Word::hit_cache},
    {"batchFrameworkProcessing", Word::form_batch},
    {"allocate", Word::level},
    {"modelExec", Word::execute},
    {"preprocess", Word::preprocess},
    {"forward", Word::forward},
    {"sample", Word::sample},
    {"postprocess", Word::postprocess},
    {"DecodeEnd", Word::request_end},
    {"free", Word::level},
    {"detokenize", Word::detokenize},
    {"httpRes", Word::http_response},

    {"PrefillEnd", Word::request_end},
    {"Finish", Word::finish},
    {"Retract", Word::retract},
    {"Abort", Word::abort},
    {"gc", Word::gc},
    {"kvAllocate", Word::kv_allocate},
    {"kvRelease", Word::kv_release},

    {"earlierNs", Word::earlier},
    {"probe", Word::probe},
    {"stream", Word::stream},
    {"last", Word::last},
    {"recvTokenSize", Word::input_tokens},
    {"replyTokenSize", Word::output_tokens},
    {"cachedTokens", Word::cached_tokens},
    {"promptTokens", Word::prompt_tokens},
    {"hitRate", Word::hit_rate},
    {"finishReason", Word::finish_reason},
    {"reason", Word::reason},
    {"QueueSize", Word::queue_size},
    {"batch_type", Word::batch_type},
    {"maxBatchSize", Word::max_batch_size},
    {"blockedBy", Word::blocked_by},
    {"tokens", Word::tokens},
    {"prefilling", Word::prefilling},
    {"rank", Word::rank},
    {"dp_rank", Word::replica},
    {"device", Word::device},
    {"totalBlocks", Word::total_tokens},
    {"FreeBlocks", Word::free_tokens},
    {"fullEvictableSize", Word::evictable_tokens},
    {"tokenBytes", Word::token_bytes},
    {"pageSize", Word::block_tokens},
    {"freedTokens", Word::freed_tokens},
    {"generation", Word::generation},
});

constexpr auto required = [] {
  std::array<std::string_view, 20> names;
  for (std::size_t index = 0; index < names.size(); ++index) names[index] = words[index].first;
  return names;
}();

}  // namespace

Word word_of(std::string_view text) {
  const auto* found = std::ranges::find(words, text, &std::pair<std::string_view, Word>::first);
  return found == words.end() ? Word::unknown : found->second;
}

std::span<const std::string_view> required_points() { return required; }

}  // namespace accelscope::serving
