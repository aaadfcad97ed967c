#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <stdexcept>

#include "apps/plan/commands.hpp"
#include "apps/plan/json_file.hpp"
#include "core/error.hpp"
#include "core/schedule/planner.hpp"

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

/// Throws `input_error`, with the file and the cause, for anything but a problem that the planners
/// can take.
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

constexpr std::size_t line_width = 80;
constexpr std::size_t label_width = 11;
/// One column goes to the bar between the passes.
constexpr std::size_t cells = line_width - label_width - 1;
constexpr std::size_t letters = 26;

struct planned_step {
  std::string_view name;
  transfer_plan plan;
  std::vector<segment_times> forward, backward;

  double forward_time() const { return forward.back().compute.end; }
  double backward_time() const { return backward.back().transfer.end; }
  double time() const { return forward_time() + backward_time(); }
};

planned_step plan_step(schedule_kind kind, const schedule_problem& problem) {
  const auto plan = plan_transfers(kind, problem);
  return {schedule_names.at(static_cast<std::size_t>(kind)), plan,
          forward_timeline(problem, plan.forward), backward_timeline(problem, plan.backward)};
}

using row = interval segment_times::*;

/// The letter of the segment in the middle of the cell, or a sign for how busy the cell is if
/// more than two segments share it.
char glyph(const std::vector<segment_times>& pass, row part, interval cell, char first_letter) {
  const double width = cell.end - cell.begin;
  const double middle = cell.begin + width / 2;
  char letter = '.';
  double busy = 0;
  int sharing = 0;
  for (std::size_t i = 0; i < pass.size(); ++i) {
    const auto [begin, end] = pass[i].*part;
    const double overlap = std::min(end, cell.end) - std::max(begin, cell.begin);
    if (overlap <= 0) continue;
    busy += overlap;
    ++sharing;
    if (begin <= middle && middle < end) letter = static_cast<char>(first_letter + i % letters);
  }
  if (sharing <= 2) return letter;
  return busy >= 0.75 * width ? '#' : ':';
}

std::string draw_pass(const std::vector<segment_times>& pass, row part, double time,
                      std::size_t columns, char first_letter) {
  std::string text;
  for (std::size_t i = 0; i < columns; ++i) {
    const double width = time / static_cast<double>(columns);
    const double begin = width * static_cast<double>(i);
    text += glyph(pass, part, {begin, begin + width}, first_letter);
  }
  return text;
}

std::string draw_row(std::string_view label, const planned_step& step, row part, double longest) {
  const auto column = [&](double time) {
    return longest > 0 ? static_cast<std::size_t>(std::round(time / longest * cells)) : 0;
  };
  const auto turn = column(step.forward_time());
  return fmt::format(
      "  {:<{}}{}|{}\n", label, label_width - 2,
      draw_pass(step.forward, part, step.forward_time(), turn, 'a'),
      draw_pass(step.backward, part, step.backward_time(), column(step.time()) - turn, 'A'));
}

/// As many of the segments' lengths as fit on the line.
std::string describe_pass(std::string_view label, double time, const segments& cuts) {
  constexpr std::string_view more = " ...";
  auto line = fmt::format("  {:<{}}{:.6g} in {} segment{} of", label, label_width - 2, time,
                          cuts.size(), cuts.size() == 1 ? "" : "s");
  for (const auto count : cuts) {
    const auto item = fmt::format(" {}", count);
    if (line.size() + item.size() + more.size() > line_width) {
      line += more;
      break;
    }
    line += item;
  }
  return line + '\n';
}

std::string headline(const planned_step& step, const planned_step& sequential) {
  auto line = fmt::format("{:<{}}{:.6g}", step.name, label_width, step.time());
  if (step.name == sequential.name) return line + '\n';
  const double cut = sequential.time() > 0 ? 100 * (1 - step.time() / sequential.time()) : 0;
  if (std::abs(cut) < 0.05) return line + ", the same as sequential\n";
  return fmt::format("{}, {:.1f}% {} than sequential\n", line, std::abs(cut),
                     cut > 0 ? "less" : "more");
}

/// Every schedule's step as a row for the network and one for the CPU, all on one time scale, in
/// ASCII lines of at most 80 columns.
std::string chart_schedules(const schedule_problem& problem) {
  std::vector<planned_step> steps;
  double longest = 0;
  for (std::size_t kind = 0; kind < schedule_names.size(); ++kind) {
    steps.push_back(plan_step(static_cast<schedule_kind>(kind), problem));
    longest = std::max(longest, steps.back().time());
  }
  const auto& sequential = steps[static_cast<std::size_t>(schedule_kind::sequential)];

  std::string text;
  for (const auto& step : steps) {
    text += headline(step, sequential);
    text += draw_row("network", step, &segment_times::transfer, longest);
    text += draw_row("CPU", step, &segment_times::compute, longest);
    text += describe_pass("forward", step.forward_time(), step.plan.forward);
    text += describe_pass("backward", step.backward_time(), step.plan.backward);
    text += '\n';
  }
  text += fmt::format("{:<{}}0 {:->{}}\n", "time", label_width, fmt::format(" {:.6g}", longest),
                      line_width - label_width - 2);
  return text +
         "Segments, counted in layers, run a, b, c forward and A, B, C backward.\n"
         ". is idle. Where many segments share a column, # is busy and : partly idle.\n";
}

std::string pass_json(const segments& cuts, double time) {
  return fmt::format(R"({{"segments": [{}], "time": {}}})", fmt::join(cuts, ", "), time);
}

std::string best_plan_json(const schedule_problem& problem) {
  const auto plan = plan_transfers(schedule_kind::dynacomm, problem);
  return fmt::format("{{\"forward\": {}, \"backward\": {}}}\n",
                     pass_json(plan.forward, forward_time(problem, plan.forward)),
                     pass_json(plan.backward, backward_time(problem, plan.backward)));
}

}  // namespace

int plan_schedule_command(const plan_arguments& arguments) {
  const auto problem = read_schedule_problem(arguments.file);
  std::cout << (arguments.json ? best_plan_json(problem) : chart_schedules(problem)) << std::flush;
  if (!std::cout) throw std::runtime_error("cannot write to standard output");
  return 0;
}

}  // namespace covey
