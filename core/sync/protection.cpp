#include "core/sync/protection.hpp"

#include <algorithm>
#include <bit>

#include "core/error.hpp"
#include "core/sync/block_map.hpp"
#include "core/sync/protocol.hpp"

namespace covey {

void require_protectable(const training_settings& settings, const model_manifest& model) {
  const auto& privacy = settings.privacy;
  if (!privacy.protects()) return;
  if (settings.is_auto() || settings.averages_gradients ||
      (privacy.clips() && monitors_variance(settings.strategy)))
    throw input_error("the job's strategy would reveal what its [privacy] is to protect");
  const auto statistics = model.size(tensor_role::statistic);
  if (privacy.clips() && statistics > 0) {
    throw input_error(
        "differential privacy cannot cover the model's batch-normalisation statistics; set "
        "model.freeze_statistics, or in a script use GroupNorm");
  }
  // A masked figure takes twice the room, and the shares need some.
  if (statistics + block_map(model.layout(), 1).size() > max_statistics / 2) {
    throw input_error(
        "the model has {} batch-normalisation statistics, too many to mask; freeze them",
        statistics);
  }
}

sum_code code_for(const privacy_settings& privacy, std::size_t members, std::uint64_t round,
                  bool sends_all) {
  if (!privacy.shared_code) return {};
  // That leaves each member 16 levels either way, or more.
  const auto bits = privacy.clips()
                        ? widest_sum
                        : std::clamp<std::uint32_t>(std::bit_width(members - 1) + 5, 8, widest_sum);
  const auto stride = sends_all ? 1 : (2 * bits + 2) / 3;
  return {bits, stride, static_cast<std::uint32_t>(round % stride)};
}

}  // namespace covey
