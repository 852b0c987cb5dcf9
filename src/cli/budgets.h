#pragma once

#include <span>

#include "memory/peak_budget.h"
#include "report/report.h"

namespace accelscope::cli {

/// Adds a finding for each pool that is over its budget; in a comparison, for the second trace's.
/// Fails, after doing so, if a budget had no pool to check: a gate must not pass by a typing error.
Result<> apply_budgets(std::span<const memory::PeakBudget> budgets, report::Report& report);

}  // namespace accelscope::cli
