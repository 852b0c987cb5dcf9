#include "formats/msserviceprofiler/translator.h"

#include <algorithm>

namespace accelscope::formats::msserviceprofiler {
namespace {

std::vector<std::int64_t> of_each_request(const Mark& mark, std::string_view key) {
  std::vector<std::int64_t> numbers;
  for (const auto& [each_key, value, is_gauge] : mark.details) {
    const auto* number = std::get_if<std::int64_t>(&value);
    if (each_key == key && number != nullptr) numbers.push_back(*number);
  }
  if (numbers.size() != mark.requests.size()) numbers.clear();
  return numbers;
}

/// A request is in its prefill if its type is 0, or without types, in its iteration 0.
void describe_batch(Mark& batch) {
  std::vector<std::int64_t> phases = of_each_request(batch, "rid.type");
  if (phases.empty()) phases = of_each_request(batch, "rid.iter");
  const auto prefills = static_cast<std::size_t>(std::ranges::count(phases, 0));
  const bool is_mixed = prefills != 0 && prefills != phases.size();
  const std::vector<std::int64_t> tokens = of_each_request(batch, "rid.num_scheduled_tokens");
  std::erase_if(batch.details, [](const Detail& detail) { return detail.key.starts_with("rid."); });

  for (const std::int64_t count : tokens) batch.details.push_back({"tokens", count});
  if (phases.empty()) return;
  const char* pure = prefills != 0 ? "prefill" : "decode";
  batch.set("batch_type", is_mixed ? "mixed" : pure);
  if (!is_mixed) return;
  for (const std::int64_t phase : phases)
    batch.details.push_back({"prefilling", std::int64_t{phase == 0 ? 1 : 0}});
}

/// Readings such as the CPU's load, which belong to no request and no stage.
bool is_readings(const Mark& mark) {
  return mark.kind == Mark::Kind::instant && mark.requests.empty() && !mark.details.empty() &&
         mark.domain.find("KVCache") == std::string::npos && mark.name != "Queue" &&
         std::ranges::all_of(mark.details, [](const Detail& detail) {
           return detail.is_gauge && !std::holds_alternative<std::string>(detail.value);
         });
}

/// MindIE, vLLM's first engine, or a program of the user's.
class OtherTranslator final : public Translator {
  void translate(Mark mark) override {
    // Such servers pass a request through several queues, and only one is a wait for admission.
    if (mark.name == "Enqueue" || mark.name == "Dequeue") {
      const std::string_view queue = mark.text(mark.find("status") ? "status" : "QueueName");
      if (!queue.empty() && queue != "waiting" && queue != "WAITING")
        mark.name += fmt::format(" {}", queue);
    }
    put(std::move(mark));
  }
};

}  // namespace

void Translator::add(Mark mark, const Role& role) {
  if (mark.name == "BatchSchedule") mark.name = "batchFrameworkProcessing";
  if (mark.name == "batchFrameworkProcessing" || mark.name == "modelExec") {
    describe_batch(mark);
    if (role.replica) mark.set("dp_rank", *role.replica);
    if (role.rank) mark.set("rank", *role.rank);
  }
  if (!is_readings(mark)) return translate(std::move(mark));
  for (Detail& reading : mark.details) {
    Mark counter = mark.instant(mark.domain, fmt::format("{}.{}", mark.name, reading.key));
    counter.kind = Mark::Kind::counter;
    counter.details.push_back(std::move(reading));
    translate(std::move(counter));
  }
}

std::unique_ptr<Translator> translator_for(const Role& role) {
  if (role.dialect == Dialect::sglang) return sglang_translator(role.rank.value_or(0) == 0);
  if (role.dialect == Dialect::vllm) return vllm_translator();
  return std::make_unique<OtherTranslator>();
}

}  // namespace accelscope::formats::msserviceprofiler
