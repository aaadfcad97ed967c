#include <algorithm>

#include "core/schedule/pass.hpp"
#include "core/schedule/planner.hpp"

namespace covey {
namespace {

/// Plans whose times differ by less than this share differ by rounding alone.
constexpr double rounding = 1e-12;

/// The best segments, last one first, of a pass that computes and then transfers. With B[m] the
/// earliest time at which m layers have been transferred,
///
///     B[m] = min over k < m of  max(B[k], compute of m layers) + transfer of layers [k, m)
segments best_segments_reversed(const pass& work) {
  std::vector<double> least(work.layers() + 1);
  const auto finish = [&](std::uint32_t k, std::uint32_t m) {
    return std::max(least[k], work.first.totals[m]) + work.second.time(k, m);
  };
  for (std::uint32_t m = 1; m <= work.layers(); ++m) {
    double best = finish(0, m);
    for (std::uint32_t k = 1; k < m; ++k) best = std::min(best, finish(k, m));
    least[m] = best;
  }

  // An earlier segment need only finish when the next one must start. Making each segment as long
  // as that deadline allows gives the fewest transfers.
  segments cuts;
  double deadline = least.back() * (1 + rounding);
  for (auto m = work.layers(); m > 0; m -= cuts.back()) {
    std::uint32_t k = 0;
    while (finish(k, m) > std::max(deadline, least[m])) ++k;
    deadline -= work.second.time(k, m);
    cuts.push_back(m - k);
  }
  return cuts;
}

}  // namespace

transfer_plan plan_dynacomm(const schedule_problem& problem) {
  const auto backward = best_segments_reversed(backward_pass(problem));
  return {best_segments_reversed(mirrored_forward_pass(problem)),
          {backward.rbegin(), backward.rend()}};
}

}  // namespace covey
