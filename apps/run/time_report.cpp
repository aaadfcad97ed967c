#include "apps/run/time_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "apps/json.hpp"

namespace covey {
namespace {

/// Advice is given only about a cause that takes this much of the run.
constexpr double share_worth_advice = 0.25;
/// A shorter run is mostly warm-up.
constexpr seconds shortest_run_for_advice{2};

using named_delay = std::pair<std::string, delay>;

/// The longest first.
std::vector<named_delay> delays_of(const run_outcome& outcome) {
  std::vector<named_delay> all;
  all.reserve(outcome.time.for_workers.size());
  for (const auto& [rank, waited] : outcome.time.for_workers) {
    all.emplace_back(outcome.worker_names.at(rank), waited);
  }
  std::ranges::stable_sort(all, std::greater(), [](auto& one) { return one.second.total(); });
  return all;
}

std::string less_traffic(const training_job& job) {
  const auto& settings = job.settings;
  if (settings.strategy == strategy_kind::sync) {
    return settings.schedule == schedule_kind::sequential
               ? R"(strategy.schedule = "dynacomm" would hide them behind compute)"
               : R"(strategy.name = "fda" would synchronise only when the replicas drift apart)";
  }
  if (settings.strategy != strategy_kind::fda) return "a longer strategy.period would send less";
  if (!job.rounds.tunes_theta) return R"(strategy.theta = "auto" would fit Θ to these links)";
  const bool plain = settings.compression.kind == compressor_kind::none;
  return plain ? R"(strategy.compress = "ternary" would send less)" : "";
}

std::vector<std::string> advice(const training_job& job, const run_outcome& outcome) {
  const auto& time = outcome.time;
  const auto matters = [&](seconds part) { return part > share_worth_advice * time.total(); };
  std::vector<std::string> lines;
  if (const auto remedy = less_traffic(job); matters(time.transfer) && !remedy.empty()) {
    lines.push_back(fmt::format("Hint: transfers hold the run back; {}.", remedy));
  }
  if (matters(time.for_scores)) {
    lines.emplace_back("Hint: rounds wait for their scores; raise stop.evaluate_every.");
  }
  auto unexplained = time.waiting - time.for_scores;
  for (const auto& [name, waited] : delays_of(outcome)) {
    unexplained -= waited.total();
    if (!matters(waited.total())) continue;
    lines.push_back(
        waited.device > waited.link
            ? fmt::format(
                  R"(Hint: "{}" computes slowest; raise its node.threads, or leave it out.)", name)
            : fmt::format(
                  R"(Hint: "{}" has the slowest link; strategy.compress would send it less.)",
                  name));
  }
  if (job.settings.strategy == strategy_kind::fda && job.rounds.lag && matters(unexplained) &&
      outcome.links.round_trip > seconds::zero()) {
    lines.emplace_back(R"(Hint: steps wait for verdicts; strategy.lag = "auto" would hide that.)");
  }
  return lines;
}

}  // namespace

json time_json(const run_outcome& outcome) {
  auto workers = json::array();
  for (const auto& [name, waited] : delays_of(outcome)) {
    workers.push_back(
        {{"node", name}, {"device", waited.device.count()}, {"link", waited.link.count()}});
  }
  return {{"compute", outcome.time.compute.count()},
          {"transfer", outcome.time.transfer.count()},
          {"waiting", outcome.time.waiting.count()},
          {"waiting_for_scores", outcome.time.for_scores.count()},
          {"waiting_for", workers}};
}

std::vector<std::string> time_lines(const training_job& job, const run_outcome& outcome) {
  const auto& time = outcome.time;
  if (time.total() <= seconds::zero()) return {};
  const auto percent = [&](seconds part) { return 100 * (part / time.total()); };
  const auto delays = delays_of(outcome);
  seconds for_workers{};
  for (const auto& one : delays) for_workers += one.second.total();

  const auto most = time.waiting / 2;
  std::string whom = " for the coordinator's answers";
  if (time.for_scores > most) {
    whom = " for scores";
  } else if (!delays.empty() && delays.front().second.total() > most) {
    whom = fmt::format(" for \"{}\"", delays.front().first);
  } else if (for_workers + time.for_scores > most) {
    whom = " for each other";
  }
  std::vector lines{fmt::format(
      "Workers spent {:.0f}% of the time computing, {:.0f}% on transfers and {:.0f}% waiting{}.",
      percent(time.compute), percent(time.transfer), percent(time.waiting),
      percent(time.waiting) >= 5 ? ", mostly" + whom : "")};
  if (time.total() < shortest_run_for_advice) return lines;
  for (auto& line : advice(job, outcome)) lines.push_back(std::move(line));
  return lines;
}

}  // namespace covey
