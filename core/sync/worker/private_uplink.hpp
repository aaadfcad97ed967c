#pragma once

#include <functional>
#include <memory>

#include "core/privacy/masking_client.hpp"
#include "core/sync/protection.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/worker/uplink.hpp"

namespace covey {

/// What a session needs from its site to protect its updates.
struct site_protection {
  std::shared_ptr<masking_client> masks;  ///< For `privacy.secure`.
  double spending = 0;                    ///< In earlier sessions of this run.
  /// Told the new spending before an update leaves.
  std::function<void(double)> record_spending;
};

/// Clips a worker's update, adds noise to it, and masks it, as far as the job asks. What a plan
/// asks beyond that throws `protocol_error`. As in an `uplink`, the residue changes only on a
/// commit.
class private_uplink {
public:
  /// `blocks` and `unmasked` must outlive it.
  private_uplink(const privacy_settings& settings, const block_map& blocks, uplink& unmasked,
                 site_protection site, std::uint64_t samples);

  void begin_round(const round_plan& plan);
  /// Where updates are clipped, every block is measured before the first is packed.
  void measure(std::span<const float> update);
  packed_block pack(std::uint32_t index, std::span<const float> update);
  void commit() { std::swap(residue_, next_residue_); }

  /// Each takes out what would describe this worker alone.
  void protect(monitor_states& states, std::size_t state_size) const;
  void protect(round_report& report) const;
  unmask_reply answer(const unmask_request& request) const;

  /// What the code has not carried. Under the shared code it belongs in the worker's own weights,
  /// and comes back with the next update.
  std::span<float> residue() { return residue_; }

private:
  void spend();
  void clip_and_add_noise(std::span<float> values) const;
  packed_block quantise_and_mask(std::uint32_t index, std::span<float> values);

  privacy_settings settings_;
  const block_map& blocks_;
  uplink& unmasked_;
  site_protection site_;
  std::uint64_t samples_;
  double budget_;
  std::vector<float> residue_;
  std::vector<float> next_residue_;

  // Of this round.
  std::optional<std::uint64_t> number_;
  masking_plan masking_;
  double weight_ = 1;
  double noise_ = 0;
  double norm_squared_ = 0;
  bool paid_ = false;
  std::vector<float> peaks_;  ///< By block.
};

}  // namespace covey
