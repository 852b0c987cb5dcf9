// Prints the nanoseconds of CPU time that one span takes.
#include <cstdio>
#include <ctime>

#include "accelscope/accelscope.hpp"

int main(int count, char** /*arguments*/) {
  constexpr long spans = 5'000'000;
  const std::clock_t start = std::clock();
  for (long number = 0; number < spans; ++number) {
    if (count == 1) {
      const accelscope::Span span("Request", "tokenize");
      continue;
    }
    const accelscope::Span span(
        "Request", "tokenize",
        {accelscope::request("0123456789abcdef0123456789abcdef"),
         accelscope::attribute("tokens", number % 512), accelscope::attribute("type", "decode")});
  }
  std::printf("%f\n", 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / spans);
}
