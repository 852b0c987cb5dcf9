#include "report/json.h"

#include <nlohmann/json.hpp>

#include <functional>
#include <iterator>
#include <map>
#include <sstream>

#include "base/text.h"
#include "memory/account.h"
#include "report/checks.h"
#include "report/json_diff.h"
#include "report/json_job.h"
#include "report/json_serving.h"

namespace accelscope::report {
namespace {

using Json = nlohmann::ordered_json;
using memory::ProcessSummary;

constexpr int schema = 1;

Json text(std::string_view value) { return valid_utf8(value); }
Json text_or_null(std::string_view value) { return value.empty() ? Json() : text(value); }
Json milliseconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }

template <class Value, class Convert = std::identity>
Json or_null(const std::optional<Value>& value, Convert convert = {}) {
  return value ? Json(convert(*value)) : Json();
}

template <class Range, class Convert>
Json list(const Range& values, Convert convert) {
  Json array = Json::array();
  for (const auto& value : values) array.push_back(convert(value));
  return array;
}

Json frame_json(const Frame& frame) {
  return {{"file", text_or_null(frame.file)},
          {"line", frame.line == 0 ? Json() : Json(frame.line)},
          {"function", text_or_null(frame.function)},
          {"source", text_or_null(frame.source)},
          {"language", frame.python ? "python" : "native"},
          {"module", text_or_null(frame.module)},
          {"offset", frame.python ? Json() : Json(frame.module_offset)}};
}

Json label_json(const Label& label) {
  return {{"owner", text_or_null(label.owner)},
          {"space", text_or_null(label.space)},
          {"pages", text_or_null(label.pages)}};
}

Json with_origin(Json object, const Origin& origin) {
  object["where"] = or_null(origin.where, frame_json);
  object["library"] = or_null(origin.library, frame_json);
  object["operator"] = text_or_null(origin.operator_name);
  object["label"] = origin.label == Label{} ? Json() : label_json(origin.label);
  object["backward"] = text_or_null(origin.backward);
  object["forward"] = or_null(origin.forward, frame_json);
  object["stack"] = list(origin.stack, frame_json);
  return object;
}

Json usage_json(const memory::Usage& usage) {
  return {{"bytes", usage.bytes}, {"blocks", usage.blocks}};
}

Json with_holder(Json object, const Holder& holder) {
  constexpr std::array states{"", "found", "garbage", "unreferenced"};
  object["holder"] = text_or_null(holder.path);
  object["holder_state"] = text_or_null(states.at(static_cast<std::size_t>(holder.state)));
  return object;
}

Json line_json(const memory::Line& line) {
  Json object = with_holder(with_origin(usage_json(line.usage), line.origin), line.holder);
  object["parts"] = list(line.parts, [](const memory::Part& part) {
    Json entry = usage_json(part.usage);
    entry["library"] = or_null(part.library, frame_json);
    entry["operator"] = text_or_null(part.operator_name);
    entry["forward"] = or_null(part.forward, frame_json);
    return entry;
  });
  return object;
}

Json share_json(const memory::Share& share) {
  Json object = label_json(share.label);
  object["peak_bytes"] = share.at_peak.bytes;
  object["peak_blocks"] = share.at_peak.blocks;
  object["live_bytes"] = share.live.bytes;
  object["live_blocks"] = share.live.blocks;
  return object;
}

Json make_up_json(const memory::MakeUp& make_up) {
  const auto slice_json = [](const memory::Slice& slice) {
    return Json{{"name", text(slice.name)}, {"bytes", slice.bytes}};
  };
  return {{"roles", list(make_up.roles, slice_json)},
          {"modules", list(make_up.modules, slice_json)},
          {"owners", list(make_up.owners, slice_json)}};
}

Json block_json(const memory::Account::Block& block) {
  return with_origin({{"bytes", block.bytes}}, block.origin);
}

Json pin_json(const memory::Account::Pin& pin) {
  Json object = line_json(pin.line);
  object["pinned_bytes"] = pin.pinned_bytes;
  return object;
}

Json shortage_json(const Finding& finding) {
  if (!finding.account) return {};
  const memory::Account& account = *finding.account;
  return {{"verdict", name_of(account.verdict)},
          {"reason", text(account.reason)},
          {"pool", text(account.pool)},
          {"time_ms", milliseconds(account.time)},
          {"live_bytes", account.live.bytes},
          {"live_blocks", account.live.blocks},
          {"reserved_bytes", or_null(account.reserved)},
          {"largest_gap_bytes", or_null(account.largest_gap)},
          {"total_bytes", or_null(account.total)},
          {"unexplained_bytes", or_null(account.unexplained)},
          {"make_up", make_up_json(account.make_up)},
          {"sites", list(account.lines, line_json)},
          {"largest", list(account.largest, block_json)},
          {"newest", list(account.newest, block_json)},
          {"pins", list(account.pins, pin_json)}};
}

Json step_json(const memory::StepUsage& step) {
  return {{"step", step.step},
          {"min_bytes", step.min_bytes},
          {"max_bytes", step.max_bytes},
          {"end_bytes", step.end_bytes},
          {"fluctuation", step.fluctuation()}};
}

Json pool_json(const ProcessSummary& process, std::size_t index, const memory::PoolSummary& pool) {
  return {{"pid", process.info.pid},
          {"process", index},
          {"rank", or_null(process.info.rank)},
          {"pool", text(pool.name)},
          {"device", pool.device},
          {"parent", text_or_null(pool.parent)},
          {"allocations", pool.at_end.allocations},
          {"frees", pool.at_end.frees},
          {"peak_bytes", pool.peak.bytes},
          {"peak_blocks", pool.peak.blocks},
          {"peak_time_ms", milliseconds(pool.peak_time)},
          {"live_blocks", pool.at_end.live.blocks},
          {"live_bytes", pool.at_end.live.bytes},
          {"unmatched_frees", pool.unmatched_frees},
          {"left_by_libraries", or_null(pool.left_by_libraries, usage_json)},
          {"reserved_bytes", or_null(pool.reserve, std::mem_fn(&memory::Reserve::bytes))},
          {"peak_reserved_bytes", or_null(pool.reserve, std::mem_fn(&memory::Reserve::peak_bytes))},
          {"permission_changes", pool.permission_changes},
          {"labels", list(pool.shares, share_json)},
          {"peak_make_up", make_up_json(pool.peak_make_up)},
          {"live_make_up", make_up_json(pool.live_make_up)},
          {"steps", list(pool.steps, step_json)},
          {"steadiest_step", or_null(pool.steadiest_step, step_json)},
          {"widest_step", or_null(pool.widest_step, step_json)},
          {"peak_sites", list(pool.peak_lines, line_json)},
          {"live_sites", list(pool.live_lines, line_json)}};
}

Json resident_json(const memory::ResidentAccount& account) {
  return {{"time_ms", milliseconds(account.time)},
          {"bytes", account.total},
          {"file_backed_bytes", account.file_backed},
          {"recorded_bytes", account.recorded},
          {"unexplained_bytes", account.unexplained()}};
}

Json traffic_json(const memory::Traffic& traffic) {
  return {{"count", traffic.count}, {"bytes", traffic.bytes}};
}

Json account_json(const memory::DeviceAccount& account) {
  return {{"time_ms", milliseconds(account.time)},
          {"used_bytes", account.used},
          {"total_bytes", account.total},
          {"recorded_bytes", account.recorded},
          {"unexplained_bytes", account.unexplained()}};
}

Json kernel_json(const memory::KernelSummary& kernel) {
  return {{"name", text_or_null(kernel.name)}, {"launches", kernel.launches}};
}

Json device_json(const memory::DeviceSummary& device) {
  const memory::WorkTotals& work = device.work;
  return {{"pool", text(device.pool)},
          {"device", device.device},
          {"launches", work.launches},
          {"kernels", list(device.kernels, kernel_json)},
          {"copies", traffic_json(work.copies)},
          {"copies_to_device", traffic_json(work.copies_in)},
          {"copies_to_host", traffic_json(work.copies_out)},
          {"memsets", traffic_json(work.fills)},
          {"maps", traffic_json(work.host_maps)},
          {"synchronizations", work.synchronizations},
          {"streams_created", work.streams_created},
          {"streams_destroyed", work.streams_destroyed},
          {"fullest", or_null(device.fullest, account_json)}};
}

/// A list of the words in `words`.
Json split(const std::string& words) {
  std::istringstream stream(words);
  return list(std::vector<std::string>(std::istream_iterator<std::string>(stream), {}), text);
}

const char* ending_name(trace::Ending ending) {
  if (ending == trace::Ending::running) return "running";
  return ending == trace::Ending::killed ? "killed" : "exit";
}

Json component_json(const trace::Component& component) {
  return {{"name", text(component.name)},
          {"version", text_or_null(component.version)},
          {"path", text_or_null(component.path)},
          {"lacks", split(component.lacks)}};
}

Json mark_json(const memory::MarkSummary& mark) {
  return {{"name", text(mark.name)},
          {"count", mark.count},
          {"last_time_ms", milliseconds(mark.last_time)},
          {"last_live_bytes", mark.last_live_bytes},
          {"last_device_bytes", mark.last_device_bytes}};
}

Json range_json(const memory::RangeSummary& range) {
  return {{"name", text(range.name)},       {"count", range.count},
          {"unfinished", range.unfinished}, {"total_ms", milliseconds(range.total_time)},
          {"net_bytes", range.net_bytes},   {"net_device_bytes", range.net_device_bytes}};
}

const char* source_name(trace::StepSource source) {
  return std::array{"api", "range", "optimizer"}.at(static_cast<std::size_t>(source));
}

Json growth_json(const Growth& growth) {
  return {{"judged_by", growth.by_steps ? "steps" : "windows"},
          {"total_bytes", growth.total_bytes},
          {"duration_ms", growth.seconds * 1e3},
          {"steps_left", or_null(growth.steps_left)}};
}

Json trimmed_json(const memory::Trimmed& trimmed) {
  return {{"events", trimmed.events}, {"until_ms", milliseconds(trimmed.time)}};
}

Json process_json(const ProcessSummary& process) {
  const trace::ProcessInfo& info = process.info;
  return {{"pid", info.pid},
          {"name", text(info.name)},
          {"host_name", text_or_null(info.host_name)},
          {"launcher", text_or_null(info.launcher)},
          {"rank", or_null(info.rank)},
          {"local_rank", or_null(info.local_rank)},
          {"ended", ending_name(info.ending)},
          {"exit_status", or_null(info.exit_status)},
          {"signal", or_null(process.signal)},
          {"account", or_null(process.kill, shortage_json)},
          {"replaced_by_exec", info.ending == trace::Ending::exec},
          {"parent_pid", info.parent_pid},
          {"forked", info.forked},
          {"paused", process.paused},
          {"events", process.events},
          {"trimmed", or_null(process.trimmed, trimmed_json)},
          {"peak_bytes", process.peak_bytes},
          {"resident_peak", or_null(process.highest_resident, resident_json)},
          {"resident_end", or_null(process.last_resident, resident_json)},
          {"attached", list(info.components, component_json)},
          {"devices", list(process.devices, device_json)},
          {"steps", process.steps},
          {"step_source", or_null(process.step_source, source_name)},
          {"marks", list(process.marks, mark_json)},
          {"ranges", list(process.ranges, range_json)}};
}

Json evidence_json(const std::vector<Evidence>& evidence) {
  Json object;
  for (const auto& [name, value] : evidence) {
    const auto* words = std::get_if<std::string>(&value);
    object[valid_utf8(name)] =
        words != nullptr ? text(*words)
                         : std::visit([](const auto& number) { return Json(number); }, value);
  }
  return object;
}

Json window_json(const Window& window) {
  return {{"begin_ms", milliseconds(window.begin)}, {"end_ms", milliseconds(window.end)}};
}

Json finding_json(const Finding* finding) {
  Json object = with_origin({{"kind", name_of(finding->kind)},
                             {"severity", name_of(finding->severity)},
                             {"message", text(finding->message)},
                             {"help", text(finding->help)},
                             {"count", finding->count},
                             {"bytes", or_null(finding->bytes)},
                             {"pid", finding->pid},
                             {"pool", text_or_null(finding->pool)},
                             {"device", finding->pool.empty() ? Json() : Json(finding->device)},
                             {"kernel", nullptr}},
                            finding->origin);
  object["related"] = list(finding->related, [](const Related& related) {
    return with_origin({{"role", related.role}}, related.origin);
  });
  if (!finding->kernel.empty()) object["kernel"] = text(finding->kernel);
  object["account"] = shortage_json(*finding);
  object["growth"] = or_null(finding->growth, growth_json);
  object["details"] = list(finding->details, text);
  object["evidence"] = evidence_json(finding->evidence);
  object["window"] = or_null(finding->window, window_json);
  object["ranks"] = finding->ranks;
  object["requests"] = list(finding->requests, text);
  return with_holder(std::move(object), finding->holder);
}

Json trace_json(const TraceSummary& trace) {
  return {{"path", text(trace.path)},
          {"program", text_or_null(trace.session.program)},
          {"host_name", text_or_null(trace.session.host_name)},
          {"start_unix_ns", trace.session.start_unix_ns},
          {"clock_error_ms", or_null(trace.session.clock_error_ns, milliseconds)},
          {"exit_status", or_null(trace.session.exit_status)},
          {"signal", or_null(trace.session.signal)},
          {"memory_limit_bytes", or_null(trace.session.memory_limit)}};
}

/// Fills in the empty list of pools. They are most of a job's report, and as one tree would take
/// gigabytes, so each is made and written alone, on one line.
std::string with_long_lists(std::string_view outline, const Report& report) {
  constexpr std::string_view key = "\n \"pools\": [";
  const std::size_t gap = outline.find(key) + key.size();
  std::string whole(outline.substr(0, gap));
  const auto processes = report.processes();
  for (std::size_t index = 0; index < processes.size(); ++index) {
    for (const memory::PoolSummary& pool : processes[index]->pools) {
      whole += whole.size() == gap ? "\n  " : ",\n  ";
      whole += pool_json(*processes[index], index, pool).dump();
    }
  }
  if (whole.size() != gap) whole += "\n ";
  // The requests come last, so that nothing has to be moved to make room for them.
  whole += outline.substr(gap, outline.rfind('\n') - gap);
  whole += ",\n \"serving\": ";
  append_serving_json(whole, report);
  whole += "\n}\n";
  return whole;
}

}  // namespace

std::string to_json(const Report& report) {
  Json processes = Json::array();
  std::map<const Finding*, std::size_t> owners;
  for (const ProcessSummary* process : report.processes()) {
    for (const Finding& finding : process->findings) owners[&finding] = processes.size();
    processes.push_back(process_json(*process));
  }
  Json root{{"schema", schema},
            {"complete", report.is_complete()},
            {"notes", list(report.notes(), text)},
            {"traces", list(report.traces, trace_json)}};
  root["processes"] = std::move(processes);
  root["pools"] = Json::array();
  root["findings"] = list(report.findings(), [&](const Finding* finding) {
    Json object = finding_json(finding);
    object["process"] = owners.contains(finding) ? Json(owners[finding]) : Json();
    return object;
  });
  root["job"] = job_json(report, frame_json);
  root["checks"] = checks_json(report, frame_json);
  root["diff"] = diff_json(report, frame_json);
  return with_long_lists(root.dump(1), report);
}

}  // namespace accelscope::report
