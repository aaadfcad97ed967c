#include "core/sync/worker/session.hpp"

#include <fmt/core.h>

#include <cmath>
#include <stdexcept>

#include "core/error.hpp"
#include "core/sync/worker/async_session.hpp"
#include "core/sync/worker/lockstep_session.hpp"

namespace covey {

std::unique_ptr<session> make_session(const training_settings& settings,
                                      const model_manifest& model, parameter_store& store,
                                      session_inbox& inbox, session_outbox& outbox,
                                      session_options options) {
  require_protectable(settings, model);
  if (settings.is_auto()) {
    return std::make_unique<async_session>(settings, model, store, inbox, outbox,
                                           std::move(options));
  }
  return std::make_unique<lockstep_session>(settings, model, store, inbox, outbox,
                                            std::move(options));
}

void restore_arrays(worker_state state, const state_arrays& arrays) {
  for (const auto& [part, values] : arrays) {
    const auto& saved = state.arrays[part];
    if (saved.size() != values.size()) {
      throw protocol_error("its saved state is of another job: an array has {} entries, not {}",
                           saved.size(), values.size());
    }
    std::ranges::copy(saved, values.begin());
  }
}

void check_loss(double loss, std::uint64_t step) {
  if (std::isfinite(loss)) return;
  throw std::runtime_error(fmt::format("the loss is {} at step {}; try a lower optimizer.rate",
                                       std::isnan(loss) ? "NaN" : "infinite", step));
}

}  // namespace covey
