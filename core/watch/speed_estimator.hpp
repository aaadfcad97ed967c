#pragma once

#include "core/units.hpp"

namespace covey {

/// Bulk that has crossed one direction of a link, and the time that took.
struct transfer_totals {
  double bytes = 0;
  seconds time{};
};

/// Turns a link's timed transfers into its speed, in bytes a second.
class speed_estimator {
public:
  /// At each update that brings new traffic, the weight of older traffic is multiplied by `decay`.
  explicit speed_estimator(double decay = 0) : decay_(decay) {}

  /// Takes running totals. Without new traffic the speed stays, and before any it is zero.
  double update(const transfer_totals& totals) {
    if (totals.bytes > seen_.bytes) {
      recent_ = {decay_ * recent_.bytes + (totals.bytes - seen_.bytes),
                 decay_ * recent_.time + (totals.time - seen_.time)};
      seen_ = totals;
    }
    return recent_.time > seconds::zero() ? recent_.bytes / recent_.time.count() : 0;
  }

private:
  double decay_;
  transfer_totals seen_;
  transfer_totals recent_;
};

}  // namespace covey
