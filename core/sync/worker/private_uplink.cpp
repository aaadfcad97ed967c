#include "core/sync/worker/private_uplink.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/maths/vector.hpp"
#include "core/privacy/accountant.hpp"

namespace covey {

private_uplink::private_uplink(const privacy_settings& settings, const block_map& blocks,
                               uplink& unmasked, site_protection site, std::uint64_t samples)
    : settings_(settings),
      blocks_(blocks),
      unmasked_(unmasked),
      site_(std::move(site)),
      samples_(settings.clips() ? 1 : samples),
      budget_(budget_for(settings.epsilon, settings.delta)),
      peaks_(blocks.size()) {
  if (settings.secure && !site_.masks)
    throw std::invalid_argument("a secure session needs its keys");
  if (settings.shared_code || (settings.secure && !settings.clips()))
    residue_ = next_residue_ = std::vector<float>(blocks.parameters());
}

void private_uplink::begin_round(const round_plan& plan) {
  if (plan.kind != round_kind::steps || plan.masking.has_value() != settings_.secure ||
      !(plan.noise >= settings_.noise))
    throw protocol_error("a plan offers less protection than the job's settings");
  const bool again = std::exchange(number_, plan.round.number) == plan.round.number;
  paid_ = false;
  noise_ = plan.noise;
  norm_squared_ = 0;
  if (!plan.masking) return;

  masking_ = *plan.masking;
  masking_.repeated = masking_.repeated || again;
  const auto is_usable = [&](float range) {
    return settings_.clips() ? range == range_with_noise(settings_.clip, noise_)
                             : std::isnormal(range) && range > 0;
  };
  if (masking_.ranges.size() != blocks_.size() ||
      !std::ranges::all_of(masking_.ranges, is_usable) ||
      masking_.code.bits != code_for(settings_, masking_.ranks.size()).bits ||
      (masking_.code.stride > 1 && !settings_.shared_code))
    throw protocol_error("a plan's code does not suit the job's settings");
  site_.masks->begin_round(
      plan.round.number, plan.round.epoch, masking_, samples_,
      {settings_.clip, noise_, static_cast<double>(plan.start), static_cast<double>(plan.limit)});
  weight_ = static_cast<double>(samples_) /
            std::accumulate(masking_.samples.begin(), masking_.samples.end(), 0.0);
}

void private_uplink::measure(std::span<const float> update) {
  for (std::size_t at = masking_.code.phase; at < update.size(); at += masking_.code.stride)
    norm_squared_ += double{update[at]} * update[at];
}

void private_uplink::spend() {
  if (std::exchange(paid_, true)) return;
  site_.spending += spending_for(noise_);
  if (!is_within(site_.spending, budget_))
    throw protocol_error("it refuses a round that would spend more than ε = {}", settings_.epsilon);
  if (site_.record_spending) site_.record_spending(site_.spending);
}

/// Under masks only the sum is seen, so each member adds its part of the variance.
void private_uplink::clip_and_add_noise(std::span<float> values) const {
  const auto factor = static_cast<float>(std::min(1.0, settings_.clip / std::sqrt(norm_squared_)));
  for (auto& value : values) value *= factor;
  const auto members = std::max<std::size_t>(masking_.ranks.size(), 1);
  add_gaussian_noise(values, noise_ * settings_.clip / std::sqrt(members));
}

packed_block private_uplink::pack(std::uint32_t index, std::span<const float> update) {
  const auto& where = blocks_[index];
  const auto& code = masking_.code;
  std::span<float> rest;
  if (!residue_.empty()) {
    rest = where.range.of(std::span(next_residue_));
    std::ranges::copy(update, rest.begin());
    if (!settings_.shared_code) add_scaled(rest, 1, where.range.of(std::span(residue_)));
    update = rest;
  }
  std::vector<float> values(code.entries_of(update.size()));
  for (std::size_t at = 0; at < values.size(); ++at) values[at] = update[code.position_of(at)];
  if (settings_.clips()) {
    spend();
    clip_and_add_noise(values);
  } else {
    const auto [least, most] = std::ranges::minmax(update);
    peaks_[index] = std::max(-least, most);
  }
  if (!settings_.secure) return unmasked_.pack(index, where, values);
  auto block = quantise_and_mask(index, values);
  for (std::size_t at = 0; at < values.size() && !rest.empty(); ++at)
    rest[code.position_of(at)] = values[at];
  return block;
}

/// Each member keeps to its share of the levels, so that the sum cannot wrap around. What is beyond
/// that stays in `values`. Rounding is at random, so a small site's update counts in the mean too.
packed_block private_uplink::quantise_and_mask(std::uint32_t index, std::span<float> values) {
  const auto top = masking_.code.top_level();
  const auto most = static_cast<float>(
      1 + std::floor(weight_ * (top - static_cast<double>(masking_.ranks.size()))));
  const auto scale = static_cast<float>(weight_ * top / masking_.ranges[index]);
  std::vector<std::uint16_t> levels(values.size());
  fill_secretly(std::as_writable_bytes(std::span(levels)));
  for (std::size_t at = 0; at < values.size(); ++at) {
    const auto wanted = values[at] * scale;
    const auto held = std::min(std::max(wanted, -most), most);
    // In 65,536ths of a level, so that the shift rounds down after a uniform draw is added.
    levels[at] =
        static_cast<std::uint16_t>((static_cast<std::int32_t>(held * 0x1p16F) + levels[at]) >> 16);
    values[at] = (wanted - held) / scale;
  }
  site_.masks->mask({mask_use::block, index}, std::span(levels));
  return pack_masked(index, levels, masking_.code.bits);
}

/// The sums of a round's first attempt have been seen, and new ones would differ by a lost
/// member's.
void private_uplink::protect(monitor_states& states, std::size_t state_size) const {
  states.masked = to_fixed_point(std::exchange(states.values, {}), masking_.repeated ? 0 : weight_);
  for (std::size_t at = 0; at * state_size < states.masked.size(); ++at) {
    site_.masks->mask({mask_use::state, states.first_step + at},
                      std::span(states.masked).subspan(at * state_size, state_size));
  }
}

void private_uplink::protect(round_report& report) const {
  const auto loss = std::exchange(report.loss, 0);
  report.residue_norm = 0;
  if (!settings_.secure) return;
  std::vector<float> figures(masked_figures::peaks);
  figures[masked_figures::check] = 1;
  if (!settings_.clips()) {
    figures[masked_figures::loss] = static_cast<float>(loss);
    figures[masked_figures::residue_norm] =
        static_cast<float>(std::sqrt(norm_squared(next_residue_)));
  }
  figures.insert(figures.end(), peaks_.begin(), peaks_.end());
  std::ranges::copy(std::exchange(report.statistics, {}), std::back_inserter(figures));
  report.masked = to_fixed_point(figures, weight_);
  site_.masks->mask({mask_use::figures}, std::span(report.masked));
  report.sealed_shares = site_.masks->sealed_shares();
}

unmask_reply private_uplink::answer(const unmask_request& request) const {
  return {request.round,
          site_.masks->open_shares(request.round.number, request.round.epoch, request.shares)};
}

}  // namespace covey
