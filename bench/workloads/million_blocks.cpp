// Prints the CPU seconds that the address map takes to free a million blocks, in three orders.

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <random>
#include <string_view>

#include "check/address_map.h"

int main() {
  using namespace accelscope;
  for (const std::string_view order : {"lowest first", "highest first", "at random"}) {
    check::AddressMap map;
    std::vector<Address> starts(1'000'000);
    for (std::size_t index = 0; index < starts.size(); ++index) {
      starts[index] = (index + 1) * 512;
      if (!map.add({.range = {starts[index], 100}})) return 1;
    }
    if (order == "highest first") std::ranges::reverse(starts);
    if (order == "at random") std::ranges::shuffle(starts, std::mt19937_64(1));
    const std::clock_t begin = std::clock();
    for (const Address start : starts) {
      if (!map.free(0, start, check::Source::runtime)) return 1;
    }
    std::printf("%f %s\n", static_cast<double>(std::clock() - begin) / CLOCKS_PER_SEC,
                order.data());
  }
}
