#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/moments.hpp"

namespace covey {

/// How the samples with one label fared.
struct class_score {
  std::size_t correct = 0;
  std::size_t samples = 0;
};

/// The samples whose log-odds for one class fell into one interval.
struct rank_bin {
  std::uint32_t bin = 0;
  std::uint32_t positives = 0;
  std::uint32_t negatives = 0;
};

/// For one output of a regression.
struct error_sums {
  double absolute = 0;
  double squared = 0;
  moments targets;
};

/// What the metrics beyond accuracy need. Nothing in it belongs to one sample.
struct score_details {
  std::uint64_t samples = 0;  ///< Fewer than the score's, if a node of covey 0.1 has added to that.
  std::vector<std::uint64_t> predicted;  ///< By class.
  std::vector<std::uint64_t> confusion;  ///< A row for each true class. Empty for very many.
  /// By class, or of two classes only the second's. The bins are in any order, and may repeat.
  std::vector<std::vector<rank_bin>> rankings;
  std::vector<error_sums> errors;

  bool empty() const { return samples == 0; }

  score_details& operator+=(const score_details& part) {
    const auto each = [](auto& sums, const auto& more, auto add) {
      if (sums.size() < more.size()) sums.resize(more.size());
      for (std::size_t at = 0; at < more.size(); ++at) add(sums[at], more[at]);
    };
    samples += part.samples;
    each(predicted, part.predicted, [](auto& sum, auto more) { sum += more; });
    each(confusion, part.confusion, [](auto& sum, auto more) { sum += more; });
    each(rankings, part.rankings,
         [](auto& bins, auto& more) { bins.insert(bins.end(), more.begin(), more.end()); });
    each(errors, part.errors, [](error_sums& sums, const error_sums& more) {
      sums.absolute += more.absolute;
      sums.squared += more.squared;
      sums.targets += more.targets;
    });
    return *this;
  }
};

/// Sums over samples, so that scores add up. For next-token prediction each token is a sample. For
/// regression a sample's loss is the mean of its squared errors, and none counts as correct.
struct score {
  double loss = 0;
  std::size_t correct = 0;
  std::size_t samples = 0;
  std::vector<class_score> by_class;  ///< Empty for regression.
  score_details details;

  score& operator+=(const score& part) {
    loss += part.loss;
    correct += part.correct;
    samples += part.samples;
    details += part.details;
    if (by_class.size() < part.by_class.size()) by_class.resize(part.by_class.size());
    for (std::size_t label = 0; label < part.by_class.size(); ++label) {
      by_class[label].correct += part.by_class[label].correct;
      by_class[label].samples += part.by_class[label].samples;
    }
    return *this;
  }
};

}  // namespace covey
