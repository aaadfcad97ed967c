#include "core/schedule/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "core/schedule/pass.hpp"

namespace covey {
namespace {

std::vector<segment_times> timeline(const pass& work, const segments& cuts,
                                    interval segment_times::*first,
                                    interval segment_times::*second) {
  if (std::accumulate(cuts.begin(), cuts.end(), std::size_t{0}) != work.layers() ||
      std::count(cuts.begin(), cuts.end(), 0U) != 0) {
    throw std::invalid_argument(fmt::format("the segments [{}] do not divide {} layers",
                                            fmt::join(cuts, ", "), work.layers()));
  }
  std::vector<segment_times> result;
  segment_times last;
  std::size_t begin = 0;
  for (const auto count : cuts) {
    const double start = (last.*first).end;
    last.*first = {start, start + work.first.time(begin, begin + count)};
    const double handover = std::max((last.*first).end, (last.*second).end);
    last.*second = {handover, handover + work.second.time(begin, begin + count)};
    result.push_back(last);
    begin += count;
  }
  return result;
}

}  // namespace

std::vector<segment_times> forward_timeline(const schedule_problem& problem, const segments& cuts) {
  return timeline(forward_pass(problem), cuts, &segment_times::transfer, &segment_times::compute);
}

std::vector<segment_times> backward_timeline(const schedule_problem& problem,
                                             const segments& cuts) {
  return timeline(backward_pass(problem), cuts, &segment_times::compute, &segment_times::transfer);
}

double forward_time(const schedule_problem& problem, const segments& cuts) {
  const auto times = forward_timeline(problem, cuts);
  return times.empty() ? 0 : times.back().compute.end;
}

double backward_time(const schedule_problem& problem, const segments& cuts) {
  const auto times = backward_timeline(problem, cuts);
  return times.empty() ? 0 : times.back().transfer.end;
}

}  // namespace covey
