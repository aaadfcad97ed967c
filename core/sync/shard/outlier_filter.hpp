#pragma once

#include <map>
#include <vector>

#include "core/sync/protocol.hpp"

namespace covey {

/// Finds the workers whose updates are far longer than the others'. An update is measured while it
/// is summed, so the sum in which a worker first stands out is spoilt. Its later updates are left
/// out, until some in a row have been ordinary again.
class outlier_filter {
public:
  /// A `ratio` of zero finds none. What is ordinary is remembered for about `memory` updates.
  outlier_filter(double ratio, double memory) : ratio_(ratio), decay_(1 - 1 / memory) {}

  bool is_on() const { return ratio_ > 0; }
  /// With `restarts`, it forgets the updates that are under way.
  void open(const std::vector<member>& members, bool restarts);
  /// Zero for an outlier, and for the others enough to make up for those.
  float factor_for(std::uint32_t rank) const;

  /// The squared norm of a block, for each step that led to it.
  void add(std::uint32_t rank, double square) { sites_[rank].square += square; }
  void complete(std::uint32_t rank);
  /// True if it has found a new outlier, which has spoilt the sum.
  bool review();
  std::vector<std::uint32_t> left_out() const;

private:
  struct site {
    double weight = 0;
    double square = 0;      ///< Of the update under way.
    double unreviewed = 0;  ///< The norm of its last whole one.
    double peak = 0;        ///< Of its recent norms.
    double accepted = 0;    ///< The same without outliers.
    unsigned offences = 0;
    unsigned probation = 0;  ///< The ordinary updates that it has yet to send.
  };

  void reweigh();

  double ratio_;
  double decay_;
  double highest_median_ = 0;
  float factor_ = 1;
  std::map<std::uint32_t, site> sites_;  ///< By rank.
};

}  // namespace covey
