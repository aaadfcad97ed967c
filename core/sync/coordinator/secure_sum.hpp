#pragma once

#include <map>
#include <set>

#include "core/privacy/secret_sharing.hpp"
#include "core/sync/protection.hpp"
#include "core/sync/protocol.hpp"

namespace covey {

/// The coordinator's side of secure aggregation. It passes keys and sealed shares on, and recovers
/// the members' seeds once every update is in. `masking_client` describes the protocol. Members are
/// counted by their positions.
class secure_sum {
public:
  secure_sum(const privacy_settings& privacy, std::size_t blocks, std::size_t statistics);

  /// Takes a plan with all keys, and returns it with its ranges, and the keys only if they are new.
  masking_plan open(masking_plan plan, double noise);
  /// Throws `protocol_error` unless it has the figures and the shares that a member owes.
  void add(std::size_t position, const round_report& report);

  /// From now on the round must not be run again. Returns what each member is to open.
  std::vector<byte_string> begin_unmasking();
  bool is_unmasking() const { return is_unmasking_; }
  void on_reply(std::size_t position, const byte_string& shares);
  void on_loss(std::size_t position) { awaited_.erase(position); }
  const std::set<std::size_t>& awaited() const { return awaited_; }
  /// Enough members have answered, or never will.
  bool is_settled() const;

  struct result {
    unmasking keys;  ///< Without seeds if the round is lost, and then the rest is zero or empty.
    double loss = 0;
    double residue_norm = 0;
    std::vector<float> statistics;
  };
  result close();

private:
  void fit_ranges(std::span<const float> peaks);

  privacy_settings privacy_;
  std::vector<float> ranges_;
  masking_plan plan_;  ///< With all keys.
  std::vector<std::uint64_t> figures_;
  std::vector<byte_string> sealed_;  ///< By sender.
  bool is_unmasking_ = false;
  std::set<std::size_t> awaited_;
  std::map<std::size_t, std::vector<secret>> replies_;
};

}  // namespace covey
