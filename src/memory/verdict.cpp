// A cause must be large enough that the request would have fitted without it, and a real share of
// the memory: when a device is full, any stray megabyte would have made room for one more block.
// Of several such causes the largest is named. With none, the program needs what it holds.

#include "memory/verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace accelscope::memory {
namespace {

std::uint64_t minus(std::uint64_t a, std::uint64_t b) { return a - std::min(a, b); }

bool is_same_line(const Origin& one, const Origin& other) {
  const auto place = [](const Origin& origin) {
    const Frame frame = origin.where.value_or(origin.library.value_or(Frame{}));
    return std::tuple(frame.file, frame.line, frame.function);
  };
  return place(one) == place(other);
}

struct Pile {
  std::uint64_t bytes = 0;  ///< Of all the pool's growth.
  const Finding* largest = nullptr;
};

/// Growth counts only as far as its lines held it at that instant.
Pile find_pile(const Account& account, std::int32_t device, std::span<const Finding> findings) {
  Pile pile;
  std::uint64_t most = 0;
  for (const Finding& finding : findings) {
    if (!finding.growth || finding.pool != account.pool || finding.device != device) continue;
    std::uint64_t held = 0;
    for (const Line& line : account.lines) {
      const auto matches = [&](const Origin& origin) { return is_same_line(origin, line.origin); };
      if (matches(finding.origin) ||
          std::ranges::any_of(finding.related, matches, &Related::origin))
        held += line.usage.bytes;
    }
    held = std::min(held, finding.growth->total_bytes);
    pile.bytes = std::min(pile.bytes + held, account.live.bytes);
    if (held > most) pile.largest = &finding;
    most = std::max(most, held);
  }
  return pile;
}

void blame_growth(Account& account, const Pile& pile) {
  const Finding& growth = *pile.largest;
  const Frame where = growth.origin.where.value_or(Frame{});
  account.verdict = Verdict::growth;
  account.reason = fmt::format(
      "{} piled up, {}{}{}", format_bytes(pile.bytes), growth.message,
      where.line == 0 ? "" : fmt::format(", at {}:{}", base_name(where.file), where.line),
      growth.holder.path.empty() ? "" : ", held by " + growth.holder.path);
  account.advice = growth.help;
}

void blame_fragmentation(Account& account, const Scene& scene, std::uint64_t free_bytes) {
  account.verdict = Verdict::fragmentation;
  account.reason = fmt::format("{} of the {} reserved is free", format_bytes(account.slack()),
                               format_bytes(account.reserved.value_or(0)));
  if (account.slack() < scene.request)
    account.reason += fmt::format(", besides {} on the device", format_bytes(free_bytes));
  if (account.largest_gap)
    account.reason += ", and the largest gap is " + format_bytes(*account.largest_gap);
  if (!account.largest_gap) {
    account.advice = "empty the pool's cache before this call, or free whole groups of blocks";
  } else if (*account.largest_gap >= scene.request) {
    account.advice = "a gap serves only its own pool, stream and size class: use fewer streams";
  } else {
    account.advice = "allocate long-lived blocks first";
    if (account.pool == "torch.cuda" || account.pool == "torch.npu") {
      account.advice += fmt::format(", or set PYTORCH_{}_ALLOC_CONF=expandable_segments:True",
                                    account.pool == "torch.cuda" ? "CUDA" : "NPU");
    }
  }
}

void blame_the_unseen(Account& account, bool on_host) {
  account.verdict = Verdict::unexplained;
  account.reason = fmt::format(
      "{} {} in no recorded block of this process", format_bytes(account.unexplained.value_or(0)),
      on_host ? "is resident but"
              : fmt::format("of the device's {} is", format_bytes(*account.total)));
  account.advice = on_host ? "small blocks or native heaps may hold it: run with --host all"
                           : "look for other processes on the device, and their contexts";
}

void blame_peak(Account& account, std::uint64_t request, std::uint64_t free_bytes) {
  account.verdict = Verdict::peak;
  account.advice = "hold less at once: use smaller batches, or free the largest blocks sooner";
  if (account.total && request > *account.total) {
    account.reason =
        fmt::format("the request alone exceeds the {} there is", format_bytes(*account.total));
    account.advice = "check how its size is computed, or split it up";
    return;
  }
  account.reason =
      fmt::format("{} was in use{}", format_bytes(account.live.bytes),
                  request == 0 ? "" : ", and " + format_bytes(request) + " more wanted");
  // Pools round a request up to a segment, but not by this much.
  constexpr std::uint64_t rounding = std::uint64_t{32} << 20U;
  if (request != 0 && minus(free_bytes, request) >= rounding) {
    account.reason += fmt::format("; the device had {} free", format_bytes(free_bytes));
    account.advice = "look for a limit on this process's share of the device, or on a block's size";
  }
}

}  // namespace

void judge(Account& account, const Scene& scene, std::span<const Finding> findings) {
  const bool on_host = scene.pool->info.host_memory;
  const std::uint64_t request = scene.request;
  const std::uint64_t free_bytes =
      scene.device ? minus(scene.device->total, scene.device->used) : 0;
  // If the device had room, then some other limit was reached, and its room was of no use.
  const std::uint64_t shortfall = request > free_bytes ? request - free_bytes : request;
  const auto if_cause = [&](std::uint64_t bytes, std::uint64_t least) {
    return bytes >= std::max(shortfall, least) ? bytes : 0;
  };

  const Pile pile = find_pile(account, scene.pool->info.device, findings);
  // What grows by being copied asks for a little more than all that it has.
  const std::uint64_t grown =
      pile.bytes >= std::max(shortfall / 2, account.live.bytes / 10) ? pile.bytes : 0;
  const std::uint64_t scattered =
      request == 0 ? 0 : if_cause(account.slack(), account.reserved.value_or(0) / 20);
  // An interpreter with a framework has a few hundred megabytes in small blocks.
  constexpr std::uint64_t ordinary = std::uint64_t{512} << 20U;
  const std::uint64_t unseen =
      if_cause(account.unexplained.value_or(0),
               on_host ? std::max(account.live.bytes,
                                  std::min(ordinary, account.total.value_or(2 * ordinary) / 2))
                       : account.total.value_or(0) / 4);

  const std::uint64_t largest = std::max({grown, scattered, unseen});
  if (largest == 0 || (account.total && request > *account.total)) {
    blame_peak(account, request, free_bytes);
  } else if (largest == grown) {
    blame_growth(account, pile);
  } else if (largest == scattered) {
    blame_fragmentation(account, scene, free_bytes);
  } else {
    blame_the_unseen(account, on_host);
  }
}

}  // namespace accelscope::memory
