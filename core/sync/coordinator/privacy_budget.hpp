#pragma once

#include <cmath>

#include "core/privacy/accountant.hpp"
#include "core/privacy/settings.hpp"

namespace covey {

/// A run's spending. Each attempt at a round is paid for before its plans leave, whatever becomes
/// of it.
class privacy_budget {
public:
  /// Unless the job sets the noise, it is the least with which the budget lasts for `rounds`.
  privacy_budget(const privacy_settings& settings, double rounds, double spending)
      : settings_(settings),
        budget_(budget_for(settings.epsilon, settings.delta)),
        spending_(spending) {
    if (settings.noise == 0) settings_.noise = std::sqrt(rounds / budget_);
  }

  /// False if it cannot be afforded.
  bool pay_for_attempt() {
    if (!settings_.clips()) return true;
    const auto after = spending_ + spending_for(noise());
    exhausted_ = !is_within(after, budget_);
    if (exhausted_) return false;
    spending_ = after;

    return true;
  }

  double noise() const { return settings_.noise; }
  double spending() const { return spending_; }
  bool is_exhausted() const { return exhausted_; }

private:
  privacy_settings settings_;
  double budget_;
  double spending_;

  bool exhausted_ = false;
};

}  // namespace covey
