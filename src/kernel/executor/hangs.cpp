#include "kernel/executor/hangs.h"

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "base/text.h"
#include "kernel/executor/worker.h"

namespace accelscope::kernel {
namespace {

using check::Fault;

constexpr std::size_t most_described = 4;

/// The threads of a block that stand at one point.
struct Group {
  const Point* point;
  std::vector<std::uint32_t> threads;

  [[nodiscard]] bool is_gone() const {
    return point->wait == Wait::ended || point->wait == Wait::returned;
  }
};

std::vector<Group> groups_of(const Kernel& kernel, const Block& block) {
  std::vector<Group> groups;
  for (std::uint32_t thread = 0; thread < block.points().size(); ++thread) {
    const Point* point = &kernel.points[block.points()[thread]];
    auto group = std::ranges::find(groups, point, &Group::point);
    if (group == groups.end()) group = groups.insert(group, {point, {}});
    group->threads.push_back(thread);
  }
  return groups;
}

/// "threads 0-15, 32".
std::string list_of(std::span<const std::uint32_t> threads) {
  std::string text = threads.size() == 1 ? "thread " : "threads ";
  for (std::size_t first = 0, ranges = 0; first < threads.size(); ++ranges) {
    if (ranges == most_described) return text + fmt::format(" and {} more", threads.size() - first);
    std::size_t last = first;
    while (last + 1 < threads.size() && threads[last + 1] == threads[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", threads[first]);
    if (last != first) text += fmt::format("-{}", threads[last]);
    first = last + 1;
  }
  return text;
}

std::string line_of(const Site& site) {
  if (site.depth == 0) return "an unknown line";
  return fmt::format("{}:{}", base_name(site.lines->file), site.lines->line);
}

std::string standing_of(const Point& point) {
  switch (point.wait) {
    case Wait::start:
      return "not started";
    case Wait::ended:
      return "at the kernel's end";
    case Wait::returned:
      return "returned";
    case Wait::turn:
      return "spinning at " + line_of(*point.site);
    case Wait::block_barrier:
    case Wait::block_count:
      return "waiting for the block at " + line_of(*point.site);
    case Wait::grid_barrier:
      return "waiting for all blocks at " + line_of(*point.site);
    default:
      return "waiting for the warp at " + line_of(*point.site);
  }
}

void describe(Fault& fault, const Block& block, std::span<const Group> groups) {
  for (const Group& group : groups.first(std::min(groups.size(), 2 * most_described))) {
    const std::string who = block.points().size() == 1 ? "" : ", " + list_of(group.threads);
    fault.details.push_back(
        fmt::format("block {}{}: {}", block.id(), who, standing_of(*group.point)));
  }
}

/// The place that tells most about why they wait: a spin, or else any other.
Site* cause_among(std::span<const Group> groups) {
  Site* found = nullptr;
  for (const Group& group : groups) {
    if (group.point->wait == Wait::turn) return group.point->site;
    if (found == nullptr && group.point->wait > Wait::turn) found = group.point->site;
  }
  return found;
}

std::string name_of_thread(const Worker& worker, std::uint32_t thread) {
  const Launch& launch = worker.launch();
  return launch.dialect.name_of(launch.shape, worker.block().id(), thread);
}

Site& site_of_thread(const Worker& worker, std::uint32_t thread) {
  return *worker.launch().kernel.points[worker.block().points()[thread]].site;
}

}  // namespace

void report_divergence(Worker& worker) {
  if (!worker.wants(check::Tool::synccheck)) return;
  const Block& block = worker.block();
  const Kernel& kernel = worker.launch().kernel;
  // Blocks with threads that returned early pass here at every barrier.
  std::uint16_t common = 0;
  const auto is_astray = [&](std::uint16_t point) {
    if (kernel.points[point].wait == Wait::returned) return false;
    if (common == 0) common = point;
    return point != common;
  };
  if (std::ranges::none_of(block.points(), is_astray)) return;

  const std::vector<Group> groups = groups_of(kernel, block);
  const Group& first = *std::ranges::find_if_not(groups, &Group::is_gone);
  Fault fault{
      .kind = FindingKind::barrier_divergence,
      .message = fmt::format("only {} of the {} threads of block {} came to this barrier",
                             first.threads.size(), block.points().size(), block.id()),
      .help = "move the barrier out of the condition or the loop that depends on the thread"};
  describe(fault, block, groups);
  for (const Group& other : groups) {
    if (&other != &first && !other.is_gone() && fault.related.size() < most_described)
      fault.related.push_back({"others wait", place_of(*other.point->site)});
  }
  worker.report(*first.point->site, std::move(fault));
}

void report_absent_lanes(Worker& worker, std::uint32_t thread, std::uint32_t mask,
                         std::uint32_t absent) {
  if (!worker.wants(check::Tool::synccheck)) return;
  const std::uint32_t other = (thread / check::access::warp_threads * check::access::warp_threads) +
                              std::countr_zero(absent);
  const Point& point = worker.launch().kernel.points[worker.block().points()[other]];
  worker.report(
      site_of_thread(worker, thread),
      {.kind = FindingKind::barrier_divergence,
       .cause = "absent",
       .message = fmt::format("{} waits with mask {:#010x} for lanes {:#010x}, which do not come",
                              name_of_thread(worker, thread), mask, absent),
       .details = {fmt::format("thread {}: {}", other, standing_of(point))},
       .help = "each lane in the mask must make the same call with the same mask; take the mask "
               "from a ballot before the branch",
       .related = {{"others wait", place_of(*point.site)}}});
}

void report_unnamed_lanes(Worker& worker, std::uint32_t first_thread, std::uint32_t mask,
                          std::uint32_t unnamed) {
  if (!worker.wants(check::Tool::synccheck)) return;
  const std::uint32_t thread = first_thread + std::countr_zero(unnamed);
  worker.report(site_of_thread(worker, thread),
                {.kind = FindingKind::barrier_divergence,
                 .cause = "unnamed",
                 .message = fmt::format("{} gave the mask {:#010x}, which leaves out its own lane",
                                        name_of_thread(worker, thread), mask),
                 .help = "the mask must name exactly the lanes that make the call",
                 .count = static_cast<std::uint64_t>(std::popcount(unnamed))});
}

void report_deadlock(Worker& worker, std::span<const std::unique_ptr<Block>> resident,
                     std::uint64_t ended_blocks, std::uint64_t unstarted_blocks) {
  const Kernel& kernel = worker.launch().kernel;
  Fault fault{
      .kind = FindingKind::deadlock,
      .message = fmt::format("no thread can go on: {} wait{} for ever",
                             count_of(resident.size(), "block"), resident.size() == 1 ? "s" : ""),
      .help =
          "does every block reach the barrier, and does a thread that can still run write what the "
          "others spin on? The host and other launches do not run meanwhile, as they would beside "
          "a device"};
  std::vector<Group> all;
  for (const auto& block : resident) {
    const std::vector<Group> groups = groups_of(kernel, *block);
    if (fault.details.size() < most_described) describe(fault, *block, groups);
    all.insert(all.end(), groups.begin(), groups.end());
  }
  if (ended_blocks != 0) fault.details.push_back(count_of(ended_blocks, "block") + " ended");
  if (unstarted_blocks != 0) {
    fault.details.push_back(count_of(unstarted_blocks, "block") +
                            " cannot start, since no device holds more at once");
  }
  worker.switch_to(*resident.front());
  worker.report(*cause_among(all), std::move(fault));
}

void report_overtime(Worker& worker, Site* site) {
  const Launch& launch = worker.launch();
  const Block& block = worker.block();
  const std::uint64_t milliseconds = launch.reporter.sink().settings().kernel_milliseconds;
  Fault fault{
      .kind = FindingKind::deadlock,
      .cause = "time",
      .message = fmt::format("the kernel is over its time limit: no block has ended in {} s",
                             static_cast<double>(milliseconds) / 1000),
      .help = "can the loop end? If the kernel only needs longer, raise --kernel-time-limit"};
  std::vector<Group> groups;
  if (launch.kernel.point_count > first_waiting_point) groups = groups_of(launch.kernel, block);
  if (site != nullptr) {
    const std::uint32_t running = block.state().thread;
    fault.details.push_back(
        fmt::format("{}: running at {}", name_of_thread(worker, running), line_of(*site)));
    if (groups.empty() && block.points().size() > 1)
      fault.details.emplace_back(
          "the block's threads before it have ended, and the rest have not started");
    for (Group& group : groups) std::erase(group.threads, running);
    std::erase_if(groups, [](const Group& group) { return group.threads.empty(); });
  } else {
    site = cause_among(groups);
  }
  describe(fault, block, groups);
  worker.report(site != nullptr ? *site : *launch.kernel.points[0].site, std::move(fault));
}

}  // namespace accelscope::kernel
