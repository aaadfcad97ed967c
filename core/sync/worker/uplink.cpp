#include "core/sync/worker/uplink.hpp"

#include <cmath>

#include "core/maths/vector.hpp"

namespace covey {

uplink::uplink(const compression_settings& settings, std::size_t parameters) {
  if (settings.kind == compressor_kind::none) return;
  compressor_.emplace(settings);
  residue_.resize(parameters);
  next_residue_.resize(parameters);
}

packed_block uplink::pack(std::uint32_t index, const block& where, std::span<const float> update) {
  if (!compressor_) return pack_dense(index, update);
  return compressor_->pack(index, where.kind, update, where.range.of(std::span(residue_)),
                           where.range.of(std::span(next_residue_)));
}

double uplink::residue_norm() const { return std::sqrt(norm_squared(next_residue_)); }

}  // namespace covey
