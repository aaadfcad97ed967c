#include "core/metrics/metrics.hpp"

#include <algorithm>
#include <map>

namespace covey {
namespace {

double share(auto part, auto whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

/// The mean of each metric's values.
class metric_means {
public:
  void add(metric which, double value) { all_.at(static_cast<std::size_t>(which)).add(value); }

  std::vector<double> values() const {
    std::vector<double> means(all_.size());
    std::ranges::transform(all_, means.begin(),
                           [](auto& each) { return each.count > 0 ? each.mean : std::nan(""); });
    return means;
  }

private:
  std::array<moments, metric_names.size()> all_;
};

/// Samples in one bin count as tied.
void add_ranking(std::vector<rank_bin> bins, metric_means& means) {
  std::ranges::sort(bins, std::greater(), &rank_bin::bin);
  double positives = 0;
  double negatives = 0;
  double ordered_pairs = 0;
  double precisions = 0;
  for (auto next = bins.begin(); next != bins.end();) {
    double hits = 0;
    double misses = 0;
    for (const auto bin = next->bin; next != bins.end() && next->bin == bin; ++next) {
      hits += next->positives;
      misses += next->negatives;
    }
    ordered_pairs += misses * (positives + hits / 2);
    positives += hits;
    negatives += misses;
    precisions += hits * share(positives, positives + negatives);
  }
  if (positives == 0 || negatives == 0) return;
  means.add(metric::auc, ordered_pairs / (positives * negatives));
  means.add(metric::average_precision, precisions / positives);
}

void add_classes(const score& sums, metric_means& means) {
  const auto& predicted = sums.details.predicted;
  const auto classes = std::min(predicted.size(), sums.by_class.size());
  for (std::size_t label = classes == 2 ? 1 : 0; label < classes; ++label) {
    if (classes > 2 && predicted[label] + sums.by_class[label].samples == 0) continue;
    const auto [precision, recall, f1] = metrics_of(sums.by_class[label], predicted[label]);
    means.add(metric::precision, precision);
    means.add(metric::recall, recall);
    means.add(metric::f1, f1);
  }
  for (const auto& ranking : sums.details.rankings) add_ranking(ranking, means);
}

}  // namespace

class_metrics metrics_of(const class_score& own, std::uint64_t predicted) {
  return {share(own.correct, predicted), share(own.correct, own.samples),
          share(2 * own.correct, own.samples + predicted)};
}

metrics metrics_of(const score& sums) {
  metrics result{.baseline = std::nan("")};
  metric_means means;
  means.add(metric::loss, share(sums.loss, sums.samples));
  if (!sums.by_class.empty()) {
    means.add(metric::accuracy, share(sums.correct, sums.samples));
    result.baseline =
        share(std::ranges::max(sums.by_class, {}, &class_score::samples).samples, sums.samples);
  }
  if (const auto& details = sums.details; details.samples == sums.samples) {
    add_classes(sums, means);
    result.predicted = details.predicted;
    result.confusion = details.confusion;
    moments spreads;
    for (const auto& [absolute, squared, targets] : details.errors) {
      means.add(metric::rmse, std::sqrt(share(squared, sums.samples)));
      means.add(metric::mae, share(absolute, sums.samples));
      if (targets.squares > 0) means.add(metric::r2, 1 - squared / targets.squares);
      spreads.add(targets.deviation());
      result.baseline = spreads.mean;
    }
  }
  result.values = means.values();
  return result;
}

}  // namespace covey
