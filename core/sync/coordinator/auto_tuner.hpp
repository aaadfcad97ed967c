#pragma once

#include <array>
#include <map>
#include <utility>

#include "core/sync/coordinator/drift_agreement.hpp"
#include "core/sync/coordinator/round_policy.hpp"
#include "core/sync/update_coder.hpp"

namespace covey {

/// What a round has shown. Figures that have not been measured yet are zero.
struct round_evidence {
  double steps = 0;  ///< The mean worker's, when the round's end was decided. As is H.
  double variance = 0;
  seconds step{};
  seconds coding{};   ///< What a round costs a worker's own processor.
  seconds latency{};  ///< From asking for updates until the workers have the result.
  /// Over the slowest link, while all transfer at once.
  double upload_seconds_per_byte = 0;
  double download_seconds_per_byte = 0;
  std::uint32_t workers = 1;
  std::uint64_t steps_left = unlimited_steps;
  agreement_reading drifts;
  /// Of the last tensor. Unlike labels show there long before they do in the whole model.
  agreement_reading head;
};

/// What `auto` does in a round.
struct auto_settings {
  double round = 0;  ///< The wanted length, in the mean worker's steps.
  double theta = 0;
  std::uint32_t bits = 0;
  std::uint32_t download_bits = 0;
  double server_rate = 1;
  double server_momentum = 0;
  bool correction = false;
};

/// The rules by which `auto` chooses, and its reasons in words. docs/auto.md has what each rule
/// rests on.
class auto_tuner {
public:
  /// `loopback`: no link leaves this machine, and none is emulated.
  auto_tuner(const training_settings& settings, const round_rules& rules, const block_map& blocks,
             bool loopback);

  const auto_settings& settings() const { return chosen_; }
  std::size_t update_bytes(std::uint32_t bits) const { return sizes_.at(bits); }

  void observe(const round_evidence& round);

  /// Adds a choice to those that `take_choices` gives, unless it is much like the last of its kind.
  void explain(const std::string& setting, std::variant<double, bool> value,
               const std::string& reason);
  std::vector<auto_choice> take_choices() { return std::exchange(choices_, {}); }

private:
  struct mean_persistence {
    const char* part;  ///< Of the model.
    double least;      ///< Sites with alike data stay below this.
    double cosine = 0;
    std::uint32_t readings = 0;
  };

  void hold_given_keys();
  void choose_bits(const round_evidence& round);
  void choose_round(const round_evidence& round);
  void choose_correction(const agreement_reading& drifts, mean_persistence& mean);
  void choose_server_step(const round_evidence& round);

  round_rules rules_;
  std::uint64_t total_steps_;
  bool sparse_;  ///< The job names a compressor.
  bool loopback_;
  std::map<std::uint32_t, std::size_t> sizes_;  ///< Of an update, by bits.
  auto_settings chosen_;

  // Running means.
  std::optional<double> agreement_;
  double trust_ = 1;  ///< From 0 to 1: how much of a longer step the run has proved to bear.
  mean_persistence persistence_{"the model", 0.2};
  mean_persistence head_persistence_{"the last tensor", 0.35};

  std::map<std::string, std::variant<double, bool>> explained_;
  std::vector<auto_choice> choices_;
};

}  // namespace covey
