#include "cli/workers.h"

#include <algorithm>
#include <system_error>

namespace accelscope::cli {

Workers::~Workers() {
  {
    const std::lock_guard guard(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Workers::for_each(std::size_t count, const std::function<void(std::size_t)>& turn) {
  if (count == 0) return;
  Loop loop{&turn, count};
  std::unique_lock lock(mutex_);
  loops_.push_back(&loop);
  hire(count - 1);
  changed_.notify_all();
  while (loop.started < loop.count || loop.running != 0) {
    if (!take_turn(lock, &loop)) changed_.wait(lock);
  }
  std::erase(loops_, &loop);
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void Workers::hire(std::size_t wanted) {
  const auto help = [this] {
    std::unique_lock lock(mutex_);
    while (!closing_) {
      if (!take_turn(lock, nullptr)) changed_.wait(lock);
    }
  };
  try {
    for (; wanted != 0 && helpers_.size() < most_helpers_; --wanted) helpers_.emplace_back(help);
  } catch (const std::system_error&) {
    most_helpers_ = helpers_.size();  // The system allows no more, and these are enough.
  }
}

bool Workers::take_turn(std::unique_lock<std::mutex>& lock, const Loop* oldest) {
  const auto found = std::find_if(loops_.rbegin(), loops_.rend(), [&](const Loop* each) {
    return each->started < each->count || each == oldest;
  });
  if (found == loops_.rend() || (*found)->started == (*found)->count) return false;
  Loop& loop = **found;
  const std::size_t number = loop.started++;
  ++loop.running;
  lock.unlock();
  std::exception_ptr failure;
  try {
    (*loop.turn)(number);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (failure) {
    loop.failure = failure;
    loop.started = loop.count;
  }
  if (--loop.running == 0) changed_.notify_all();
  return true;
}

}  // namespace accelscope::cli
