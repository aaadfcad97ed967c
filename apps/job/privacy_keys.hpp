#pragma once

#include "apps/job/section.hpp"
#include "apps/job/training_keys.hpp"

namespace covey {

/// Read it before the strategy, which depends on it.
privacy_settings read_privacy(const section& job);

/// The strategy that stands for `named` where updates are protected. Refuses one that cannot be.
strategy_kind protected_strategy(const section& strategy, strategy_kind named,
                                 const training_job& job);

/// Once the whole job is read: refuses what cannot be protected, and warns of what is weak.
void check_privacy(const section& job, job_request& request);

}  // namespace covey
