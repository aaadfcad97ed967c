#include "apps/plan/schedule_file.hpp"

#include <fmt/format.h>

#include <cmath>

#include "apps/plan/json_file.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

using nlohmann::json;

double read_time(const std::string& file, const std::string& what, const json& value) {
  if (!value.is_number()) {
    throw input_error("{}: {} must be a number, not {}", file, what, type_of(value));
  }
  const auto time = value.get<double>();
  if (time < 0) throw input_error("{}: {} is {}, but a time cannot be negative", file, what, time);
  return time;
}

std::vector<double> read_times(const std::string& file, const json& document, const char* key) {
  const auto& list = document.at(key);
  if (!list.is_array()) {
    throw input_error("{}: \"{}\" must be a list with a time for each layer, not {}", file, key,
                      type_of(list));
  }
  if (list.empty()) throw input_error("{}: \"{}\" is empty; list a time for each layer", file, key);
  if (const auto layers = document.at("pull").size(); list.size() != layers) {
    throw input_error("{}: \"{}\" has length {}, but \"pull\" has length {}", file, key,
                      list.size(), layers);
  }
  std::vector<double> times;
  for (const auto& value : list) {
    times.push_back(read_time(file, fmt::format("\"{}\"[{}]", key, times.size()), value));
  }
  return times;
}

/// No plan takes longer than this: a transfer for each layer, and no overlap.
double longest_time(const schedule_problem& problem) {
  double total = 0;
  for (std::size_t i = 0; i < problem.pull.size(); ++i) {
    total += 2 * problem.overhead + problem.pull[i] + problem.forward[i] + problem.backward[i] +
             problem.push[i];
  }
  return total;
}

}  // namespace

schedule_problem read_schedule_problem(const std::string& file) {
  const auto document = read_json_file(file);
  check_keys(file, document, {"overhead", "pull", "forward", "backward", "push"});
  schedule_problem problem{
      .overhead = read_time(file, "\"overhead\"", document.at("overhead")),
      .pull = read_times(file, document, "pull"),
      .forward = read_times(file, document, "forward"),
      .backward = read_times(file, document, "backward"),
      .push = read_times(file, document, "push"),
  };
  if (!std::isfinite(longest_time(problem))) {
    throw input_error("{}: the sum of the times is not finite; use a larger unit", file);
  }
  return problem;
}

}  // namespace covey
