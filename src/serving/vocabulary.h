#pragma once

// The names that the hooks write, which are msServiceProfiler's wherever it has one.

#include <cstdint>
#include <span>
#include <string_view>

namespace accelscope::serving {

enum class Word : std::uint8_t {
  unresolved,
  unknown,

  // Points.
  http_request,
  tokenize,
  dispatch,
  receive,
  process_request,
  enqueue,
  queue,
  dequeue,
  hit_cache,
  form_batch,
  level,
  execute,
  preprocess,
  forward,
  sample,
  postprocess,
  request_end,
  detokenize,
  http_response,
  finish,
  retract,
  abort,
  gc,
  kv_allocate,
  kv_release,

  // Attributes.
  earlier,
  probe,
  stream,
  last,
  input_tokens,
  output_tokens,
  cached_tokens,
  prompt_tokens,
  hit_rate,
  finish_reason,
  reason,
  queue_size,
  batch_type,
  max_batch_size,
  blocked_by,
  tokens,
  prefilling,
  rank,
  replica,
  device,
  total_tokens,
  free_tokens,
  evictable_tokens,
  token_bytes,
  block_tokens,
  freed_tokens,
  generation,
};

/// `Word::unknown` for any other text.
Word word_of(std::string_view text);

constexpr bool is_point(Word word) {
  return word >= Word::http_request && word <= Word::kv_release;
}

/// The points that every run of SGLang or vLLM has, once it has served a request.
std::span<const std::string_view> required_points();

}  // namespace accelscope::serving
