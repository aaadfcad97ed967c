#include "core/sync/coordinator/auto_tuner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace covey {
namespace {

/// In steps. Shorter rounds learn no faster.
constexpr double shortest_round = 8;
/// A round lasts at least this many times as long as its result takes to come.
constexpr double rounds_per_latency = 2.5;
/// Of a worker's time, for packing, merging and the monitor.
constexpr double coding_share = 0.04;

/// A late result harms more than a coarse one, so transfers get only this share of a round.
constexpr double transfer_share = 0.05;
/// Any exchange takes about this long, however little it holds.
constexpr seconds negligible_transfer{0.002};
/// Within one machine, times show how busy it is. Only a rate below this shows a slow link.
constexpr double least_loopback_rate = 12.5e6;

constexpr double most_momentum = 0.65;
constexpr double most_rate = 1.25;
/// The power of the factor that would just restore an update's length. The excess makes up for
/// delay.
constexpr double step_margin = 1.3;

/// A round that turns back by more than this halves that power, and any other regains some.
constexpr double overshoot_cosine = -0.3;
constexpr double regained_trust = 0.1;
/// The longer step fades over this many rounds before the end.
constexpr double fading_rounds = 3;

constexpr std::uint32_t persistence_window = 4;

constexpr auto given_reason = "the job sets it";

}  // namespace

auto_tuner::auto_tuner(const training_settings& settings, const round_rules& rules,
                       const block_map& blocks, bool loopback)
    : rules_(rules),
      total_steps_(settings.optimizer.total_steps),
      sparse_(settings.compression.kind != compressor_kind::none ||
              settings.download != compressor_kind::none),
      loopback_(loopback) {
  for (std::uint32_t bits = 1; bits <= exact_bits; ++bits) {
    if (are_valid_bits(bits)) sizes_[bits] = update_size(blocks, bits);
  }
  // To a shard or a worker that has a compressor, any number but `exact_bits` says to use it.
  if (settings.compression.kind != compressor_kind::none) rules_.fixed.bits = 1;
  if (settings.download != compressor_kind::none) rules_.fixed.download_bits = 1;
  const auto& fixed = rules_.fixed;
  const auto first_bits = loopback ? exact_bits : 1;
  chosen_ = {.theta = rules.tunes_theta ? 0 : rules.theta,
             .bits = fixed.bits.value_or(first_bits),
             .download_bits = fixed.download_bits.value_or(first_bits),
             .server_rate = fixed.server_rate.value_or(1),
             .server_momentum = fixed.server_momentum.value_or(0),
             .correction = fixed.correction.value_or(false)};
  choose_round({});
  if (settings.compression.kind == compressor_kind::none && fixed.bits) {
    explain("bits", static_cast<double>(*fixed.bits), given_reason);
  }
  if (settings.download == compressor_kind::none && fixed.download_bits) {
    explain("bits_download", static_cast<double>(*fixed.download_bits), given_reason);
  }
  hold_given_keys();
}

void auto_tuner::hold_given_keys() {
  auto& fixed = rules_.fixed;
  if (!rules_.tunes_theta) explain("theta", rules_.theta, given_reason);
  if (fixed.server_rate) explain("server_rate", *fixed.server_rate, given_reason);
  if (fixed.server_momentum) explain("server_momentum", *fixed.server_momentum, given_reason);
  if (fixed.correction) explain("correction", *fixed.correction, given_reason);
  if (!sparse_) return;
  constexpr auto reason =
      "a sparse compressor holds updates back for many rounds, so it may diverge";
  if (!fixed.server_momentum) explain("server_momentum", fixed.server_momentum.emplace(0), reason);
  if (!fixed.correction) explain("correction", fixed.correction.emplace(false), reason);
  fixed.server_rate = chosen_.server_rate;
}

void auto_tuner::observe(const round_evidence& round) {
  choose_round(round);
  if (round.step > seconds::zero()) choose_bits(round);
  if (!rules_.fixed.correction) {
    choose_correction(round.drifts, persistence_);
    choose_correction(round.head, head_persistence_);
  }
  choose_server_step(round);
}

void auto_tuner::choose_round(const round_evidence& round) {
  auto length = shortest_round;
  std::string reason = "shorter rounds would learn no faster";
  const auto lengthen = [&](seconds least, std::string why) {
    if (round.step <= seconds::zero() || least / round.step <= length) return;
    length = least / round.step;
    reason = std::move(why);
  };
  lengthen(round.coding / coding_share,
           fmt::format("a round costs a worker {:.3g} ms, and a step {:.3g} ms",
                       milliseconds(round.coding), milliseconds(round.step)));
  lengthen(rounds_per_latency * round.latency,
           fmt::format("a result takes {:.3g} ms to come, and a step {:.3g} ms",
                       milliseconds(round.latency), milliseconds(round.step)));
  if (const auto most = static_cast<double>(longest_planned_round(total_steps_)); length > most) {
    length = most;
    reason = fmt::format("{}, but a round may have only a twentieth of the {} steps", reason,
                         total_steps_);
  }
  if (rules_.period || (rules_.max_round && static_cast<double>(*rules_.max_round) < length)) {
    length = static_cast<double>(std::min(rules_.period.value_or(unlimited_steps),
                                          rules_.max_round.value_or(unlimited_steps)));
    reason = given_reason;
  }
  chosen_.round = length;
  if (!rules_.tunes_theta && !rules_.period) return;
  explain("period", std::round(length), reason);

  const auto wanted = round.variance * length / round.steps;
  if (!rules_.tunes_theta || !std::isfinite(wanted) || wanted <= 0) return;
  chosen_.theta = chosen_.theta > 0 ? std::sqrt(chosen_.theta * wanted) : wanted;
  explain("theta", chosen_.theta,
          fmt::format("the variance grows that much in {:.0f} steps", length));
}

void auto_tuner::choose_bits(const round_evidence& round) {
  const auto allowed =
      std::max(negligible_transfer, transfer_share * shortest_round * round.step) / 2;
  const auto choose = [&](const char* setting, double seconds_per_byte, std::uint32_t& bits) {
    if (seconds_per_byte <= 0) return;
    const auto time = [&](std::uint32_t each) {
      return seconds(seconds_per_byte * static_cast<double>(update_bytes(each)));
    };
    const bool fast = time(exact_bits) <= allowed ||
                      (loopback_ && round.workers / seconds_per_byte >= least_loopback_rate);
    // A short transfer says little of a long one, so the bits at most double from round to round.
    const auto most = std::min(2 * bits, max_grid_bits);
    bits = fast && (loopback_ || bits >= max_grid_bits) ? exact_bits : most;
    while (!fast && bits > 1 && time(bits) > allowed) --bits;
    explain(setting, static_cast<double>(bits),
            fmt::format("{}plain floats take {:.3g} ms, and a step {:.3g} ms",
                        fast ? "the link is fast: " : "", milliseconds(time(exact_bits)),
                        milliseconds(round.step)));
  };
  if (!rules_.fixed.bits) choose("bits", round.upload_seconds_per_byte, chosen_.bits);
  if (!rules_.fixed.download_bits) {
    choose("bits_download", round.download_seconds_per_byte, chosen_.download_bits);
  }
}

/// The correction removes the very deviations that showed the need for it, so it stays on.
void auto_tuner::choose_correction(const agreement_reading& drifts, mean_persistence& mean) {
  if (chosen_.correction || !drifts.persistence) return;
  mean.readings = std::min(mean.readings + 1, persistence_window);
  mean.cosine += (*drifts.persistence - mean.cosine) / mean.readings;
  const auto products = drifts.entries * (drifts.workers - 1) * mean.readings;
  const auto noise = 1 / std::sqrt(static_cast<double>(products));
  chosen_.correction = mean.cosine > mean.least + 2 * noise;
  explain(
      "correction", chosen_.correction,
      fmt::format("{} (in {}, cosine {:.2f} with earlier rounds)",
                  chosen_.correction ? "each site keeps pulling its own way, so their data differ"
                                     : "the sites differ by little more than noise",
                  mean.part, mean.cosine));
}

/// Averaging shortens updates that disagree. The server's step gives the mean its length back, as
/// an optimiser like Adam would for a larger batch.
void auto_tuner::choose_server_step(const round_evidence& round) {
  if (const auto latest = round.workers > 1 ? round.drifts.agreement : 1) {
    agreement_ = agreement_ ? *agreement_ + (*latest - *agreement_) / 4 : *latest;
  }
  if (!agreement_) return;
  const bool overshot = round.drifts.continuation.value_or(0) < overshoot_cosine;
  trust_ = overshot ? trust_ / 2 : std::min(1.0, trust_ + regained_trust);
  // No later round could take back what the last ones overshoot.
  const auto ending = std::min(1.0, static_cast<double>(round.steps_left) /
                                        (fading_rounds * std::max(chosen_.round, round.steps)));
  const auto gain = std::pow(std::min(*agreement_, 1.0), -0.5 * step_margin * trust_ * ending);
  auto reason =
      fmt::format("the mean update is {:.2f} times as long as a worker's", std::sqrt(*agreement_));
  if (trust_ < 0.75) reason = "recent rounds have undone the ones before them";
  if (ending < 1) reason = "the run is nearly over";
  if (!rules_.fixed.server_momentum) {
    chosen_.server_momentum = std::clamp(1 - chosen_.server_rate / gain, 0.0, most_momentum);
    if (!rules_.fixed.server_rate) chosen_.server_momentum = std::min(1 - 1 / gain, most_momentum);
    explain("server_momentum", chosen_.server_momentum, reason);
  }
  if (!rules_.fixed.server_rate) {
    chosen_.server_rate = std::clamp(gain * (1 - chosen_.server_momentum), 1.0, most_rate);
    explain("server_rate", chosen_.server_rate, reason);
  }
}

void auto_tuner::explain(const std::string& setting, std::variant<double, bool> value,
                         const std::string& reason) {
  const auto [known, is_new] = explained_.try_emplace(setting, value);
  if (!is_new && known->second == value) return;
  if (!is_new && std::holds_alternative<double>(value) && !setting.starts_with("bits")) {
    const auto [low, high] = std::minmax(std::get<double>(value), std::get<double>(known->second));
    const bool near = setting.starts_with("server") ? high - low < 0.1 : high < 1.5 * low;
    if (near) return;
  }
  known->second = value;
  choices_.push_back({setting, value, reason});
}

}  // namespace covey
