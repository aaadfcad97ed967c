#include <algorithm>

#include "core/schedule/pass.hpp"
#include "core/schedule/planner.hpp"

// Each cut gives the most overlap: the next segment occupies one resource for as long as the other
// is still busy with the segments before. Layers never fit that time exactly, and iBatch's
// description does not say which way to round, so both ways are tried, from every first cut.

namespace covey {
namespace {

enum class fit : std::uint8_t {
  within,  ///< The longest segment that is hidden, or one layer.
  beyond,  ///< The shortest segment that hides the other resource's work, or all the rest.
};

struct candidate {
  segments cuts;
  double time = 0;
};

std::uint32_t next_cut(const pass& work, std::uint32_t begin, double backlog, fit rule) {
  auto end = begin + 1;
  while (end < work.layers() && (rule == fit::within ? work.first.time(begin, end + 1) <= backlog
                                                     : work.first.time(begin, end) < backlog)) {
    ++end;
  }
  return end;
}

candidate follow(const pass& work, std::uint32_t first_cut, fit rule) {
  candidate result;
  double first_free = 0;
  for (std::uint32_t begin = 0; begin < work.layers(); begin += result.cuts.back()) {
    const auto end = begin == 0 ? first_cut : next_cut(work, begin, result.time - first_free, rule);
    first_free += work.first.time(begin, end);
    result.time = std::max(result.time, first_free) + work.second.time(begin, end);
    result.cuts.push_back(end - begin);
  }
  return result;
}

candidate best_greedy(const pass& work) {
  auto best = follow(work, work.layers(), fit::within);
  for (auto first_cut = work.layers() - 1; first_cut > 0; --first_cut) {
    for (const auto rule : {fit::beyond, fit::within}) {
      auto other = follow(work, first_cut, rule);
      if (other.time < best.time) best = std::move(other);
    }
  }
  return best;
}

}  // namespace

transfer_plan plan_ibatch(const schedule_problem& problem) {
  const auto from_first = best_greedy(forward_pass(problem));
  auto from_last = best_greedy(mirrored_forward_pass(problem));
  std::reverse(from_last.cuts.begin(), from_last.cuts.end());
  return {from_last.time < from_first.time ? from_last.cuts : from_first.cuts,
          best_greedy(backward_pass(problem)).cuts};
}

}  // namespace covey
