#pragma once

// Spans, instants, counters and links, as include/accelscope/accelscope.h describes them.

#include "accelscope/accelscope.h"

namespace accelscope::record {

accelscope_span begin_span(const char* domain, const char* name, const accelscope_detail* details,
                           size_t count);
void end_span(accelscope_span span, const accelscope_detail* details, size_t count);

uint64_t span_clock();
void write_span_since(uint64_t start, const char* domain, const char* name,
                      const accelscope_detail* details, size_t count);

void write_instant(const char* domain, const char* name, const accelscope_detail* details,
                   size_t count);
void write_counter(const char* domain, const char* name, double value);
void write_link(const char* parent, const char* child);

}  // namespace accelscope::record
