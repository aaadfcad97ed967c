#include "core/script/figure_means.hpp"

#include <cmath>

#include "core/error.hpp"

namespace covey {
namespace {

/// Bounds what a script that makes up names can cost the coordinator.
constexpr std::size_t max_names = 1000;

}  // namespace

std::vector<script_log> figure_means::add(std::uint32_t rank, const script_log& log,
                                          std::size_t workers) {
  std::vector<script_log> means;
  for (const auto& [name, value] : log.figures) {
    auto& open = pending_[name];
    if (pending_.size() > max_names) {
      pending_.erase(name);
      throw protocol_error("it logs \"{}\", and a job has room for {} names", name, max_names);
    }
    if (open.values.contains(rank)) close(name, means);
    open.step = std::max(open.step, log.step);
    open.values[rank] = latest_[{name, rank}] = value;
    if (open.values.size() >= workers) close(name, means);
  }
  return means;
}

std::vector<script_log> figure_means::flush() {
  std::vector<script_log> means;
  for (const auto& [name, open] : pending_) {
    if (!open.values.empty()) close(name, means);
  }
  return means;
}

void figure_means::close(const std::string& name, std::vector<script_log>& means) {
  const auto [step, values] = std::exchange(pending_.at(name), {});
  double sum = 0;
  for (const auto& [rank, value] : values) sum += value;
  const auto mean = latest_[{name, std::nullopt}] = sum / static_cast<double>(values.size());
  if (means.empty() || means.back().step != step) means.push_back({step});
  means.back().figures.push_back({name, mean});
}

double figure_means::latest(const std::string& name, std::optional<std::uint32_t> rank) const {
  const auto found = latest_.find({name, rank});
  return found == latest_.end() ? std::nan("") : found->second;
}

}  // namespace covey
