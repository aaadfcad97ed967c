#pragma once

#include "apps/report/finished_run.hpp"

namespace covey {

/// Groups the runs that differ only in their seed. Each group has its `label`, its `runs`, how many
/// `missed` their target, and the `median`, `least` and `most` of each figure.
json compare_runs(const std::vector<finished_run>& runs);

/// A row for each group.
std::string comparison_csv(const json& groups);

/// One page that needs no other file.
std::string comparison_html(const json& groups);

}  // namespace covey
