#pragma once

#include <vector>

#include "core/sync/protocol.hpp"

namespace covey {

/// The weighted sums of a round's reports, so that none of them need be kept.
class report_sums {
public:
  /// The model has this many statistics, and this many trained tensors.
  report_sums(std::size_t statistics, std::size_t tensors);

  /// Throws `protocol_error` for a report that does not fit the model, and then adds nothing.
  void add(const round_report& report, double weight);

  std::size_t reports() const { return reports_; }
  double loss() const { return trained_ > 0 ? loss_ / trained_ : 0; }
  double residue_norm() const { return weights_ > 0 ? residue_norm_ / weights_ : 0; }

  /// Replaces them with their mean, unless nobody has reported.
  void average_statistics(std::vector<float>& statistics) const;

  /// Moves each tensor's factor towards the length of its gradients over that of its updates. All
  /// workers use one factor, so that their corrections add up to zero.
  void update_gradient_scales(std::vector<float>& scales) const;

  void clear() { *this = {statistics_.size(), update_norms_.size()}; }

private:
  std::size_t reports_ = 0;
  double weights_ = 0;
  double trained_ = 0;  ///< The weights, times the steps.
  double loss_ = 0;
  double residue_norm_ = 0;
  std::vector<double> statistics_;
  std::vector<double> gradient_norms_;
  std::vector<double> update_norms_;
};

}  // namespace covey
