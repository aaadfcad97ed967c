#include "core/script/figure_means.hpp"

#include <cmath>

#include "core/error.hpp"

namespace covey {
namespace {

/// Bounds what a script that makes up names can cost the coordinator.
constexpr std::size_t max_names = 1000;

/// Of one worker and one name. Older values are then in no mean.
constexpr std::size_t max_waiting = 10'000;

}  // namespace

std::vector<script_log> figure_means::add(std::uint32_t rank, const script_log& log,
                                          std::size_t workers, std::uint64_t slowest_step) {
  std::vector<script_log> means;
  for (const auto& [name, value] : log.figures) {
    if (series_.size() == max_names && !series_.contains(name)) {
      throw protocol_error("it logs \"{}\", and a job has room for {} names", name, max_names);
    }
    auto& open = series_[name];
    // A slow worker that was not in the last mean is not waited for again.
    const auto has_all = [&] {
      return !open.last_ranks.empty() && open.waiting.size() >= open.last_ranks.size();
    };
    while (open.waiting.contains(rank) &&
           (open.waiting.at(rank).front().first < slowest_step || has_all())) {
      open.close(name, means);
    }
    auto& own = open.waiting[rank];
    if (own.size() == max_waiting) own.pop_front();
    own.emplace_back(log.step, open.newest[rank] = value);
    if (open.waiting.size() >= workers) open.close(name, means);
  }
  return means;
}

std::vector<script_log> figure_means::end_training() {
  std::vector<script_log> means;
  for (auto& [name, open] : series_) {
    const auto ranks = open.last_ranks;
    while (!open.waiting.empty()) open.close(name, means);
    if (ranks.size() <= open.last_ranks.size()) continue;
    open.last_ranks = ranks;
    open.update_latest();
  }
  return means;
}

std::vector<script_log> figure_means::flush() {
  std::vector<script_log> means;
  for (auto& [name, open] : series_) {
    while (!open.waiting.empty()) open.close(name, means);
  }
  return means;
}

void figure_means::series::close(const std::string& name, std::vector<script_log>& means) {
  std::uint64_t step = 0;
  double sum = 0;
  last_ranks.clear();
  for (auto& [rank, values] : waiting) {
    step = std::max(step, values.front().first);
    sum += values.front().second;
    values.pop_front();
    last_ranks.insert(rank);
  }
  std::erase_if(waiting, [](const auto& each) { return each.second.empty(); });
  update_latest();
  if (means.empty() || means.back().step != step || means.back().figures.back().name == name)
    means.push_back({step});
  means.back().figures.push_back({name, sum / static_cast<double>(last_ranks.size())});
}

void figure_means::series::update_latest() {
  double sum = 0;
  for (const auto rank : last_ranks) sum += newest.at(rank);
  latest = sum / static_cast<double>(last_ranks.size());
}

double figure_means::latest(const std::string& name, std::optional<std::uint32_t> rank) const {
  const auto found = series_.find(name);
  if (found == series_.end()) return std::nan("");
  const auto& known = found->second;
  if (!rank) return known.latest;
  return known.newest.contains(*rank) ? known.newest.at(*rank) : std::nan("");
}

}  // namespace covey
