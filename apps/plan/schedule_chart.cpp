#include "apps/plan/schedule_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/schedule/planner.hpp"

namespace covey {
namespace {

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

}  // namespace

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

}  // namespace covey
