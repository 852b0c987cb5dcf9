#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "check/access/batch.h"
#include "kernel/abi.h"
#include "kernel/executor/memory.h"

namespace accelscope::kernel {

/// The lines of a site, as a finding shows them.
check::Place place_of(const Site& site);

/// "shared `tile`".
std::string name_of(const Variable& variable);

void* address_of(const Variable& variable);

/// The device code of this process, and the host's names for it.
class Program {
 public:
  struct HostKernel {
    const Kernel* kernel = nullptr;
    bool is_ascendc = false;
  };

  void add_unit(const Unit& unit, Memory& memory);
  void name_kernel(const void* on_host, std::string_view source, std::string_view symbol);
  void name_variable(void* on_host, std::string_view source, std::string_view symbol,
                     Memory& memory);

  [[nodiscard]] HostKernel kernel(const void* on_host) const;
  [[nodiscard]] const Kernel* kernel_named(std::string_view symbol) const;
  [[nodiscard]] const Variable* variable(const void* on_host) const;

  void restore_variables() const;

  /// Any core of a launch may call these two.
  check::access::SiteId id_of(Site& site) {
    const std::uint32_t id = __atomic_load_n(&site.id, __ATOMIC_RELAXED);
    return id != 0 ? id : number(site);
  }
  const Site& site(check::access::SiteId id);

 private:
  /// The symbol, and the tag of its source.
  using Key = std::pair<std::string_view, std::string_view>;

  check::access::SiteId number(Site& site);

  std::map<Key, const Kernel*> kernels_;
  std::map<Key, const Variable*> variables_;
  std::unordered_map<const void*, HostKernel> host_kernels_;
  std::unordered_map<const void*, const Variable*> host_variables_;
  /// Without the zeros at their ends, which is all that most have.
  std::vector<std::pair<const Variable*, std::string>> first_values_;

  std::mutex sites_mutex_;
  std::vector<const Site*> sites_;
};

}  // namespace accelscope::kernel
