#include "core/sync/coordinator/secure_sum.hpp"

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "core/privacy/masks.hpp"

namespace covey {
namespace {

// A range is so many times the members' mean peak in the round before. What exceeds it is sent
// later.
constexpr float wide_margin = 16;
constexpr float narrow_margin = 2;
constexpr float first_peak = 0.1F;
constexpr float least_range = 1e-7F;

float margin_of(const privacy_settings& privacy) {
  return privacy.shared_code ? narrow_margin : wide_margin;
}

}  // namespace

secure_sum::secure_sum(const privacy_settings& privacy, std::size_t blocks, std::size_t statistics)
    : privacy_(privacy),
      ranges_(blocks, margin_of(privacy) * first_peak),
      figures_(masked_figures::peaks + blocks + statistics) {}

masking_plan secure_sum::open(masking_plan plan, double noise) {
  if (privacy_.clips()) std::ranges::fill(ranges_, range_with_noise(privacy_.clip, noise));
  plan.ranges = ranges_;
  const auto earlier = std::exchange(plan_, plan);
  if (plan.ranks == earlier.ranks && plan.keys == earlier.keys) plan.keys.clear();
  std::ranges::fill(figures_, 0);
  sealed_.assign(plan.ranks.size(), {});
  return plan;
}

void secure_sum::add(std::size_t position, const round_report& report) {
  if (report.masked.size() != figures_.size() || !sealed_[position].empty() ||
      report.sealed_shares.size() != sealed_.size() * sealed_share_bytes)
    throw protocol_error("its report lacks its masked figures or its shares");
  std::ranges::transform(figures_, report.masked, figures_.begin(), std::plus());
  sealed_[position] = report.sealed_shares;
}

std::vector<byte_string> secure_sum::begin_unmasking() {
  is_unmasking_ = true;
  std::vector<byte_string> by_holder(sealed_.size());
  for (std::size_t holder = 0; holder < by_holder.size(); ++holder) {
    awaited_.insert(holder);
    for (const auto& shares : sealed_) {
      std::ranges::copy(std::span(shares).subspan(holder * sealed_share_bytes, sealed_share_bytes),
                        std::back_inserter(by_holder[holder]));
    }
  }
  return by_holder;
}

void secure_sum::on_reply(std::size_t position, const byte_string& shares) {
  if (!awaited_.contains(position) || shares.size() != sealed_.size() * share_bytes)
    throw protocol_error("its shares are out of turn, or too few");
  awaited_.erase(position);
  auto& held = replies_[position] = std::vector<secret>(sealed_.size());
  std::memcpy(held.data(), shares.data(), shares.size());
}

bool secure_sum::is_settled() const {
  return is_unmasking_ &&
         (awaited_.empty() || replies_.size() >= unmasking_threshold(sealed_.size()));
}

secure_sum::result secure_sum::close() {
  is_unmasking_ = false;
  awaited_.clear();
  const auto replies = std::exchange(replies_, {});
  if (replies.size() < unmasking_threshold(sealed_.size())) return {};
  unmasking keys{.ranges = plan_.ranges};
  for (const auto& seed : recover_seeds(replies)) {
    apply_mask(seed, {mask_use::figures}, mask_sign::subtract, std::span(figures_));
    keys.seeds.emplace_back(seed.begin(), seed.end());
  }
  std::vector<float> means(figures_.size());
  std::ranges::transform(figures_, means.begin(), from_fixed_point);
  if (std::abs(means[masked_figures::check] - 1) > 1e-3) return {};
  fit_ranges(std::span(means).subspan(masked_figures::peaks, ranges_.size()));
  const auto statistics = std::span(means).subspan(masked_figures::peaks + ranges_.size());
  return {std::move(keys),
          means[masked_figures::loss],
          means[masked_figures::residue_norm],
          {statistics.begin(), statistics.end()}};
}

void secure_sum::fit_ranges(std::span<const float> peaks) {
  std::ranges::transform(ranges_, peaks, ranges_.begin(), [&](float range, float peak) {
    return std::max({margin_of(privacy_) * peak, range / 2, least_range});
  });
}

}  // namespace covey
