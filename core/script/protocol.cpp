#include "core/script/protocol.hpp"

#include "core/error.hpp"
#include "core/script/state_dict.hpp"
#include "core/sync/block_map.hpp"
#include "core/sync/protocol.hpp"

namespace covey {

std::optional<std::string> objection_to(const script_report& report,
                                        const script_report& reference) {
  if (const auto found = first_difference(report.manifest, reference.manifest, true)) {
    return "its model differs from the job's: it has " + *found;
  }
  if ((report.samples == 0) == (reference.samples == 0)) return std::nullopt;
  return "either all scripts or none must give covey.attach their samples";
}

void check_report(const script_report& report, std::uint32_t shards) {
  const auto& model = report.manifest;
  const auto weights = model.size(tensor_role::trained);
  if (weights == 0 || report.weights.size != weights * sizeof(float) ||
      report.statistics.size() != model.size(tensor_role::statistic)) {
    throw protocol_error("it offers {} bytes and {} statistics for {} weights and {} statistics",
                         report.weights.size, report.statistics.size(), weights,
                         model.size(tensor_role::statistic));
  }
  if (report.constants.size != constant_bytes(model)) {
    throw protocol_error("it offers {} bytes for constants of {}", report.constants.size,
                         constant_bytes(model));
  }
  if (const auto blocks = block_map(model.layout(), 1).size(); shards > blocks) {
    throw input_error("its model has {} blocks, too few to share among {} servers", blocks, shards);
  }
}

}  // namespace covey
