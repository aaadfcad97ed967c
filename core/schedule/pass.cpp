#include "core/schedule/pass.hpp"

#include <fmt/core.h>

#include <numeric>
#include <stdexcept>

namespace covey {
namespace {

void check_lengths(const schedule_problem& problem) {
  for (const auto* times : {&problem.forward, &problem.backward, &problem.push}) {
    if (times->size() != problem.pull.size()) {
      throw std::invalid_argument(fmt::format("a schedule problem has lists of {} and of {} layers",
                                              problem.pull.size(), times->size()));
    }
  }
}

pass_resource from_first_layer(double overhead, const std::vector<double>& times) {
  pass_resource result{overhead, std::vector<double>(times.size() + 1)};
  std::partial_sum(times.begin(), times.end(), result.totals.begin() + 1);
  return result;
}

pass_resource from_last_layer(double overhead, const std::vector<double>& times) {
  return from_first_layer(overhead, {times.rbegin(), times.rend()});
}

}  // namespace

pass forward_pass(const schedule_problem& problem) {
  check_lengths(problem);
  return {from_first_layer(problem.overhead, problem.pull), from_first_layer(0, problem.forward)};
}

pass backward_pass(const schedule_problem& problem) {
  check_lengths(problem);
  return {from_last_layer(0, problem.backward), from_last_layer(problem.overhead, problem.push)};
}

pass mirrored_forward_pass(const schedule_problem& problem) {
  check_lengths(problem);
  return {from_last_layer(0, problem.forward), from_last_layer(problem.overhead, problem.pull)};
}

}  // namespace covey
