#include "core/metrics/detail_collector.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace covey {
namespace {

constexpr std::size_t fine_bins = 1 << 30;
constexpr std::size_t coarse_bins_a_class = 1 << 12;
constexpr std::size_t coarse_bins_in_all = 1 << 14;

/// Bins are equally wide in asinh(log-odds / 2), and so narrowest where most decisions fall.
std::uint32_t bin_of(double log_odds, std::size_t bins) {
  constexpr double limit = 4.5;  // Log-odds of 90, where a float32's probabilities end.
  const auto place = std::isnan(log_odds) ? 0 : std::clamp(std::asinh(log_odds / 2), -limit, limit);
  return static_cast<std::uint32_t>((place + limit) / (2 * limit) * static_cast<double>(bins));
}

void merge_equal(std::vector<rank_bin>& bins) {
  std::ranges::sort(bins, {}, &rank_bin::bin);
  std::vector<rank_bin> merged;
  for (const auto& [bin, positives, negatives] : bins) {
    if (merged.empty() || merged.back().bin != bin) merged.push_back({bin});
    merged.back().positives += positives;
    merged.back().negatives += negatives;
  }
  bins = std::move(merged);
}

}  // namespace

detail_collector::detail_collector(std::size_t width, rank_resolution resolution)
    : width_(width),
      bins_(resolution == rank_resolution::fine
                ? fine_bins
                : std::min(coarse_bins_a_class, coarse_bins_in_all / width)),
      odds_(width) {}

void detail_collector::add(std::span<const float> logits, std::span<const std::int32_t> labels) {
  details_.predicted.resize(width_);
  for (std::size_t sample = 0; sample < labels.size(); ++sample) {
    const auto row = logits.subspan(sample * width_, width_);
    const auto best = static_cast<std::size_t>(std::ranges::max_element(row) - row.begin());
    ++details_.samples;
    ++details_.predicted[best];
    if (width_ > most_detailed_classes) continue;
    details_.confusion.resize(width_ * width_);
    ++details_.confusion[labels[sample] * width_ + best];
    rank(row, best, labels[sample]);
  }
}

void detail_collector::rank(std::span<const float> logits, std::size_t best, std::size_t label) {
  double others = 0;  // Without the best, whose share would swallow them.
  for (std::size_t at = 0; at < width_; ++at) {
    odds_[at] = std::exp(double{logits[at]} - logits[best]);
    if (at != best) others += odds_[at];
  }
  const std::size_t first = width_ == 2 ? 1 : 0;
  details_.rankings.resize(width_ - first);
  for (auto at = first; at < width_; ++at) {
    const auto bin =
        bin_of(std::log(odds_[at] / (at == best ? others : 1 + others - odds_[at])), bins_);
    details_.rankings[at - first].push_back({bin, at == label ? 1U : 0U, at == label ? 0U : 1U});
  }
}

void detail_collector::add(std::span<const float> outputs, std::span<const float> targets,
                           double mean, double scale) {
  details_.errors.resize(width_);
  details_.samples += targets.size() / width_;
  for (std::size_t at = 0; at < targets.size(); ++at) {
    auto& sums = details_.errors[at % width_];
    const auto error = (double{outputs[at]} - targets[at]) * scale;
    sums.absolute += std::abs(error);
    sums.squared += error * error;
    sums.targets.add(targets[at] * scale + mean);
  }
}

score_details detail_collector::finish() {
  for (auto& ranking : details_.rankings) merge_equal(ranking);
  return std::move(details_);
}

}  // namespace covey
