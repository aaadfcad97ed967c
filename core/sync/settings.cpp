#include "core/sync/settings.hpp"

namespace covey {

optimizer_settings server_optimizer(const training_settings& settings) {
  switch (settings.strategy) {
    case strategy_kind::sync:
      if (settings.averages_gradients) break;
      return settings.optimizer;
    case strategy_kind::fedavgm:
      return {.kind = optimizer_kind::momentum, .rate = settings.server_rate};
    case strategy_kind::fedadam:
      // Rounds are few, so the second moment forgets faster than Adam's usually does. The large
      // epsilon keeps entries that barely moved from taking a whole step.
      return {.kind = optimizer_kind::adam,
              .rate = settings.server_rate,
              .beta2 = 0.99,
              .epsilon = 1e-3};
    case strategy_kind::fedavg:
      return {.kind = optimizer_kind::sgd, .rate = settings.server_rate};
    case strategy_kind::automatic:  // It keeps the momentum that its own step uses.
      return {.kind = optimizer_kind::nesterov};
    case strategy_kind::fda:
      break;
  }
  return {.kind = optimizer_kind::sgd, .rate = 1};
}

}  // namespace covey
