#include "core/generate/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "core/error.hpp"

namespace covey {
namespace {

struct candidate {
  double weight;
  token_id token;
};

double total_weight(const std::vector<candidate>& candidates) {
  double total = 0;
  for (const auto& each : candidates) total += each.weight;
  return total;
}

/// The first candidate at which the weights so far pass `amount`, or else the last.
std::size_t reaching(const std::vector<candidate>& candidates, double amount) {
  std::size_t at = 0;
  while (at + 1 < candidates.size() && (amount -= candidates[at].weight) >= 0) ++at;
  return at;
}

void keep_nucleus(std::vector<candidate>& candidates, double top_p) {
  const auto total = total_weight(candidates);
  // All that are lighter than this cannot add up to what the nucleus leaves out, so they need no
  // sorting.
  const auto least = std::min(1.0, (1 - top_p) * total / static_cast<double>(candidates.size()));
  std::erase_if(candidates, [&](const candidate& each) { return each.weight < least; });
  std::ranges::stable_sort(candidates, std::greater(), &candidate::weight);
  candidates.resize(reaching(candidates, top_p * total) + 1);
}

}  // namespace

token_id sample_token(std::span<const float> logits, const sampling& how) {
  std::size_t best = 0;
  float largest = -HUGE_VALF;
  for (std::size_t at = 0; at < logits.size() && !std::isnan(largest); ++at) {
    if (!(logits[at] <= largest)) largest = logits[best = at];
  }
  if (!std::isfinite(largest)) throw input_error("the model scores a token as {}", largest);
  if (how.temperature <= 0) return static_cast<token_id>(best);

  std::vector<candidate> candidates;
  candidates.reserve(logits.size());
  for (std::size_t at = 0; at < logits.size(); ++at) {
    const auto weight = std::exp(static_cast<float>((logits[at] - largest) / how.temperature));
    if (weight > 0) candidates.push_back({weight, static_cast<token_id>(at)});
  }
  if (how.top_p < 1) keep_nucleus(candidates, how.top_p);
  return candidates[reaching(candidates, how.draw * total_weight(candidates))].token;
}

}  // namespace covey
