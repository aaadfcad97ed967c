#pragma once

#include "core/compress/sum_code.hpp"
#include "core/sync/manifest.hpp"
#include "core/sync/settings.hpp"

// What the workers and the coordinator must agree on where updates are protected.

namespace covey {

/// Throws `input_error`, with the reason, if the job's protection cannot cover it. A worker checks
/// this too, since it does not trust the job's reader.
void require_protectable(const training_settings& settings, const model_manifest& model);

/// The shared code takes at most one and a half bits for each parameter. Its positions take turns,
/// unless the round `sends_all`.
sum_code code_for(const privacy_settings& privacy, std::size_t members, std::uint64_t round = 0,
                  bool sends_all = false);

/// No entry of a clipped update with its noise is larger, so none is ever cut short.
inline float range_with_noise(double clip, double noise) {
  return static_cast<float>(clip * (1 + 8 * noise));
}

/// Where each figure stands among a report's masked ones. A sum whose first is not 1 is corrupt.
struct masked_figures {
  static constexpr std::size_t check = 0, loss = 1, residue_norm = 2;
  static constexpr std::size_t peaks = 3;  ///< One for each block. The statistics follow.
};

}  // namespace covey
