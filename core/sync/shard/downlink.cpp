#include "core/sync/shard/downlink.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/maths/vector.hpp"

namespace covey {

downlink::downlink(const training_settings& settings,
                   const std::shared_ptr<std::vector<float>>& own)
    : own_(own) {
  if (settings.download != compressor_kind::none) {
    auto method = settings.compression;
    method.kind = settings.download;
    compressor_.emplace(method);
    for (auto* buffer : {&change_, &residue_, &unused_residue_}) buffer->resize(max_block_size);
  }
  if (settings.privacy.secure) change_.resize(max_block_size);
  if (compressor_ || settings.compression.kind != compressor_kind::none ||
      settings.privacy.secure) {
    shared_ = *own;
  }
}

void downlink::remember(extent place) {
  if (!compressor_) return;
  std::ranges::copy(place.of(std::span(*own_)), change_.begin());
  subtract(place.of(std::span(*own_)), place.of(shared()), std::span(residue_).first(place.size));
}

packed_block downlink::whole(std::uint32_t index, extent place) const {
  if (!shared_.empty()) return pack_dense(index, place.of(shared()));
  return {index, block_format::dense, std::as_bytes(place.of(shared())), own_};
}

packed_block downlink::pack(std::uint32_t index, layer_kind kind, extent place,
                            std::optional<sum_code> code) {
  if (shared_.empty()) return whole(index, place);
  packed_block block;
  if (compressor_) {
    const extent scratch{0, place.size};
    const auto change = scratch.of(std::span(change_));
    subtract(place.of(std::span(*own_)), change, change);
    if (!all_finite(change)) {
      throw std::runtime_error("the global model has turned NaN; try a lower rate");
    }
    block = compressor_->pack(index, kind, change, scratch.of(std::span(residue_)),
                              scratch.of(std::span(unused_residue_)));
  } else if (code) {
    const auto change = std::span(change_).first(place.size);
    subtract(place.of(std::span(*own_)), place.of(shared()), change);
    block = pack_strided(index, change, *code);
  } else {
    block = pack_exact(index, place.of(shared()), place.of(std::span(*own_)));
  }
  // Decoded just as the workers will, so that all hold the same bits.
  apply_download(block, place.of(std::span(shared_)));
  return block;
}

}  // namespace covey
