#include "formats/otlp/export.h"

#include "base/text.h"
#include "formats/buffered_file.h"
#include "formats/labels.h"
#include "formats/otlp/batcher.h"
#include "formats/timeline/feed.h"

namespace accelscope::formats::otlp {
namespace {

using timeline::Slice;

// A group's name is one of these, then a process's number, or an input's, a colon and a request's
// id.
constexpr std::string_view request_lead = "request ";
constexpr std::string_view process_lead = "process ";

/// Messages that follow one another read as one.
class FileReceiver final : public Receiver {
 public:
  explicit FileReceiver(BufferedFile file) : file_(std::move(file)) {}

  Result<> send(std::string_view batch, std::uint64_t /*spans*/) override {
    file_.write(batch);
    return {};
  }

  Result<> commit() override { return file_.commit(); }

 private:
  BufferedFile file_;
};

std::string resource_of(const trace::ProcessInfo& process, std::size_t number) {
  const std::string name = valid_utf8(process.name);
  const std::string host = valid_utf8(process.host_name);
  const std::string launcher = valid_utf8(process.launcher);
  const std::string instance = fmt::format("{}/{}/{}", host, process.pid, number);
  std::vector<Field> attributes{{"service.name", {name}}, {"service.instance.id", {instance}}};
  if (process.pid != 0) attributes.push_back({"process.pid", {std::int64_t{process.pid}}});
  if (!host.empty()) attributes.push_back({"host.name", {host}});
  if (process.rank) attributes.push_back({"accelscope.rank", {std::int64_t{*process.rank}}});
  if (!launcher.empty()) attributes.push_back({"accelscope.launcher", {launcher}});
  return encode_resource(attributes);
}

class TraceExporter final : public Exporter, timeline::Sink {
 public:
  explicit TraceExporter(std::unique_ptr<Receiver> receiver) : receiver_(std::move(receiver)) {}

  void begin_input(const std::vector<std::string>& /*own_paths*/) override { ++inputs_; }

  void begin_process(const trace::ProcessReader& process, std::uint64_t start_unix_ns,
                     memory::Ledger& ledger) override {
    process_group_ = fmt::format("{}{}", process_lead, resources_.size());
    labels_[process_group_] = process_label(process.info);
    resources_.push_back(resource_of(process.info, resources_.size()));
    feed_.emplace(process, start_unix_ns, ledger, static_cast<Sink&>(*this));
  }

  void add(const trace::Event& event) override { feed_->add(event); }

  void end_process() override {
    feed_->finish();
    feed_.reset();
  }

  Result<> commit() override {
    if (!any_span_) return fail("there is nothing to export: no span, step or mark was recorded");
    Batcher batcher(resources_, *receiver_, [&](std::string_view group) {
      if (group.starts_with(process_lead)) return encode_span(labels_[std::string(group)], {});
      const Field id{"accelscope.request", {group.substr(group.find(':') + 1)}};
      return encode_span("request", {&id, 1});
    });
    return spool_.read([&](const Spool::Record& record) { return batcher.add(record); })
        .and_then([&] { return batcher.finish(); });
  }

 private:
  /// Another run or replica may use the same id, and one root over both would be a false latency.
  [[nodiscard]] std::string group_of(std::string_view request) const {
    return fmt::format("{}{}:{}", request_lead, inputs_, request);
  }

  /// `attributes` are the slice's own, or one request's share of them.
  void hold(std::string_view group, const Slice& slice, std::vector<Field> attributes) {
    const auto add_own = [&](std::string_view key, Scalar value) {
      if (std::ranges::count(attributes, key, &Field::key) == 0)
        attributes.push_back({key, {value}});
    };
    add_own("accelscope.domain", slice.domain.empty() ? slice.kind_name() : slice.domain);
    if (slice.thread != 0) add_own("thread.id", std::int64_t{slice.thread});
    if (!slice.finished) add_own("accelscope.unfinished", 1L);
    spool_.add({group, slice.begin, slice.end, resources_.size() - 1,
                encode_span(slice.name, attributes)});
    any_span_ = true;
  }

  /// A span has one trace, so each request of a batch gets a copy.
  void add_slice(const Slice& slice) override {
    const std::size_t count = slice.requests.size();
    if (count == 0) hold(process_group_, slice, slice.fields);
    for (std::size_t index = 0; index < count; ++index) {
      std::vector<Field> attributes{{"accelscope.request", {slice.requests[index]}}};
      if (count > 1)
        attributes.push_back({"accelscope.batch_size", {static_cast<std::int64_t>(count)}});
      for (const Field& field : slice.fields) {
        attributes.push_back(field.values.size() == count ? Field{field.key, {field.values[index]}}
                                                          : field);
      }
      hold(group_of(slice.requests[index]), slice, std::move(attributes));
    }
  }

  void add_link(const timeline::Link& link) override {
    spool_.merge(group_of(link.parent), group_of(link.child));
  }

  void add_step(const timeline::Step& step) override {
    hold(process_group_,
         {Slice::Kind::range, "step", "step", 0, step.begin, step.end, step.finished},
         {{"accelscope.step", {static_cast<std::int64_t>(step.number)}}});
  }

  void add_sample(const timeline::Sample& /*sample*/) override {}
  void add_work(const timeline::Work& /*work*/) override {}

  std::unique_ptr<Receiver> receiver_;
  Spool spool_;
  std::optional<timeline::Feed> feed_;
  std::vector<std::string> resources_;
  std::map<std::string, std::string> labels_;
  std::string process_group_;
  std::uint64_t inputs_ = 0;
  bool any_span_ = false;
};

Result<std::unique_ptr<Receiver>> open_receiver(const Path& output) {
  if (is_url(output.string())) return open_endpoint(output.string());
  auto file = BufferedFile::create(output);
  if (!file) return fail(file.error());
  return std::make_unique<FileReceiver>(std::move(*file));
}

}  // namespace

Result<std::unique_ptr<Exporter>> export_traces(const ExportOptions& options) {
  auto receiver = open_receiver(options.output);
  if (!receiver) return fail(receiver.error());
  return std::make_unique<TraceExporter>(std::move(*receiver));
}

}  // namespace accelscope::formats::otlp
