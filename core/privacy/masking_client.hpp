#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "core/privacy/masks.hpp"
#include "core/privacy/protocol.hpp"

namespace covey {

/// A worker's side of secure aggregation, after Bonawitz and others (2017). A vector gets masks
/// that cancel in the sum, shared with a few neighbours as in Bell and others (2020), and one from
/// a seed of its own, which the members help to recover once all vectors are in. A round that loses
/// a member before that is run again, so the secrets behind the masks that cancel are never shared.
///
/// It trusts nothing that the coordinator says: whatever could expose this worker throws
/// `protocol_error`. It belongs to one thread.
class masking_client {
public:
  /// Returns the site that vouches for a key. Throws if none does.
  using key_check = std::function<std::string(const masking_key&)>;

  /// With `check`, every member must be a site of its own. Without it, keys are taken on trust.
  masking_client(std::uint32_t rank, std::uint32_t min_workers, key_check check = {});

  byte_string public_key() const { return {public_key_.begin(), public_key_.end()}; }

  /// `samples` is what the plan must say of this worker. `terms` is what else all members must have
  /// been told alike.
  void begin_round(std::uint64_t number, std::uint32_t epoch, const masking_plan& plan,
                   std::uint64_t samples, const std::vector<double>& terms = {});

  /// Monitor states are summed at once, and so get only the masks that cancel.
  template <class Word>
  void mask(mask_label label, std::span<Word> words) const {
    for (const auto& [key, sign] : pair_masks_) apply_mask(key, label, sign, words);
    if (label.use != mask_use::state) apply_mask(seed_, label, mask_sign::add, words);
  }

  /// A share of its seed for each member, which only that one can open, end to end.
  byte_string sealed_shares() const;
  /// Takes the share that each member has sealed for it, and returns them opened.
  byte_string open_shares(std::uint64_t number, std::uint32_t epoch, const byte_string& sealed);

private:
  struct peer {
    masking_key key;
    std::string site;
    secret shared{};
  };

  void learn_keys(const masking_plan& plan);
  void require_enough_sites(const masking_plan& plan) const;

  std::uint32_t rank_;
  std::uint32_t min_workers_;
  key_check check_;
  secret public_key_{};
  secret secret_key_{};
  std::map<std::uint32_t, peer> peers_;  ///< By rank, this worker among them.

  std::optional<std::pair<std::uint64_t, std::uint32_t>> round_;
  bool opened_ = false;  ///< It has helped to unmask that round.
  std::size_t position_ = 0;
  secret seed_{};
  std::vector<std::pair<secret, mask_sign>> pair_masks_;
  std::vector<secret> sealing_keys_;  ///< By member.
};

}  // namespace covey
