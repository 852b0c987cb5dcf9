/* Steps that each run a batch of eight requests, and take and give back fifty blocks. */

#include <stdio.h>
#include <stdlib.h>

#include "accelscope/accelscope.h"

enum { batch_size = 8, blocks = 50, steps_of_a_request = 100 };

int main(int argc, char** argv) {
  const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  const accelscope_pool pool = accelscope_pool_open("pool", 0);
  char ids[batch_size][32];
  accelscope_detail requests[batch_size];
  for (long step = 0; step < steps; ++step) {
    for (int slot = 0; slot < batch_size; ++slot) {
      (void)snprintf(ids[slot], sizeof ids[slot], "request-%ld-%d", step / steps_of_a_request,
                     slot);
      requests[slot] = accelscope_request(ids[slot]);
    }
    const accelscope_span span = accelscope_span_begin("Model", "batch", requests, batch_size);
    for (uint64_t block = 1; block <= blocks; ++block)
      accelscope_pool_allocate(pool, block << 20, 512 * (block + step % 64));
    for (uint64_t block = 1; block <= blocks; ++block) accelscope_pool_free(pool, block << 20);
    accelscope_span_end(span, NULL, 0);
    accelscope_step();
  }
  return 0;
}
