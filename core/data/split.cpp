#include "core/data/split.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <stdexcept>
#include <utility>

#include "core/error.hpp"
#include "core/maths/random.hpp"

namespace covey {
namespace {

using index_list = std::vector<std::uint32_t>;
using index_span = std::span<const std::uint32_t>;
using label_span = std::span<const std::int32_t>;

/// What `worker` gets when `count` samples are divided as evenly as they can be.
std::size_t quota(std::size_t count, std::size_t workers, std::size_t worker) {
  return count / workers + (worker < count % workers ? 1 : 0);
}

std::size_t share_of(std::size_t count, double share) {
  return std::min(count,
                  static_cast<std::size_t>(std::llround(share * static_cast<double>(count))));
}

void append_to(index_list& part, index_span samples) {
  part.insert(part.end(), samples.begin(), samples.end());
}

/// Appends consecutive runs of `samples`, so that each part reaches its quota of `total`.
void fill_to_quota(std::span<index_list> parts, index_span samples, std::size_t total) {
  for (std::size_t worker = 0; worker < parts.size(); ++worker) {
    const auto lacking = quota(total, parts.size(), worker) - parts[worker].size();
    append_to(parts[worker], samples.first(lacking));
    samples = samples.subspan(lacking);
  }
}

void split_iid(std::span<index_list> parts, index_span shuffled) {
  for (std::size_t i = 0; i < shuffled.size(); ++i) parts[i % parts.size()].push_back(shuffled[i]);
}

void split_sorted(std::span<index_list> parts, std::span<std::uint32_t> shuffled, label_span labels,
                  double share) {
  if (!(share >= 0 && share <= 1)) {
    throw input_error("the sorted split's share is {}, but must be from 0 to 1", share);
  }
  const auto sorted = shuffled.first(share_of(shuffled.size(), share));
  std::stable_sort(sorted.begin(), sorted.end(),
                   [&](auto a, auto b) { return labels[a] < labels[b]; });
  fill_to_quota(parts, sorted, sorted.size());
  fill_to_quota(parts, shuffled.subspan(sorted.size()), shuffled.size());
}

void split_by_label(std::span<index_list> parts, std::span<std::uint32_t> shuffled,
                    label_span labels, std::int32_t label) {
  const auto others = std::stable_partition(shuffled.begin(), shuffled.end(),
                                            [&](auto sample) { return labels[sample] == label; });
  if (others == shuffled.begin()) {
    throw input_error("cannot split by label {}: no training sample has it", label);
  }
  fill_to_quota(parts, shuffled, shuffled.size());
}

double log_uniform(random_stream& random) { return std::log(1 - random.uniform()); }

/// Box and Muller's transform.
double draw_normal(random_stream& random) {
  const double radius = std::sqrt(-2 * log_uniform(random));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

/// The logarithm of a Gamma(alpha) variate, which itself underflows for a small alpha. Marsaglia
/// and Tsang's method gives Gamma(alpha + 1), and a factor of U^(1 / alpha) makes it Gamma(alpha).
double draw_log_gamma(random_stream& random, double alpha) {
  const double d = alpha + 2.0 / 3;
  for (;;) {
    const double x = draw_normal(random);
    const double root = 1 + x / (3 * std::sqrt(d));
    if (root <= 0) continue;
    const double v = root * root * root;
    if (log_uniform(random) <= x * x / 2 + d * (1 - v + std::log(v))) {
      return std::max(std::log(d) + std::log(v) + log_uniform(random) / alpha,
                      std::numeric_limits<double>::lowest());
    }
  }
}

/// `count` shares that add up to one, from the symmetric Dirichlet distribution. `alpha` is
/// positive and finite.
std::vector<double> draw_dirichlet(random_stream& random, double alpha, std::size_t count) {
  std::vector<double> shares(count);
  for (auto& share : shares) share = draw_log_gamma(random, alpha);
  const double largest = *std::max_element(shares.begin(), shares.end());
  double total = 0;
  for (auto& share : shares) {
    share = std::exp(share - largest);
    total += share;
  }
  for (auto& share : shares) share /= total;
  return shares;
}

void split_dirichlet(std::span<index_list> parts, index_span shuffled, label_span labels,
                     double alpha, random_stream& random) {
  if (!(alpha > 0 && std::isfinite(alpha))) {
    throw input_error("the dirichlet split's alpha is {}, but must be a number above 0", alpha);
  }
  std::map<std::int32_t, index_list> classes;
  for (const auto sample : shuffled) classes[labels[sample]].push_back(sample);

  for (const auto& [label, samples] : classes) {
    const auto shares = draw_dirichlet(random, alpha, parts.size());
    double cumulative = 0;
    std::size_t start = 0;
    for (std::size_t worker = 0; worker < parts.size(); ++worker) {
      cumulative += shares[worker];
      const auto end =
          worker + 1 < parts.size() ? share_of(samples.size(), cumulative) : samples.size();
      append_to(parts[worker], index_span(samples).subspan(start, end - start));
      start = end;
    }
  }

  for (auto& part : parts) {
    if (!part.empty()) continue;
    auto& fullest = *std::max_element(parts.begin(), parts.end(),
                                      [](auto& a, auto& b) { return a.size() < b.size(); });
    part.push_back(fullest.back());
    fullest.pop_back();
  }
}

}  // namespace

std::vector<data_part> split(const data_part& whole, const split_settings& settings,
                             std::size_t workers) {
  if (workers == 0) throw std::invalid_argument("cannot split among 0 workers");
  if (whole.indices.size() < workers) {
    throw input_error("there are {} workers but only {} training samples; each worker needs one",
                      workers, whole.indices.size());
  }
  if (settings.kind != split_kind::iid && whole.samples->task() != task_kind::classification) {
    throw input_error("{} has no classes to split by; use the iid split", whole.samples->origin());
  }
  random_stream random(settings.seed, purpose::split);
  auto shuffled = whole.indices;
  random.shuffle(std::span(shuffled));

  const auto labels = whole.samples->labels();
  std::vector<index_list> parts(workers);
  switch (settings.kind) {
    case split_kind::iid:
      split_iid(parts, shuffled);
      break;
    case split_kind::sorted:
      split_sorted(parts, shuffled, labels, settings.share);
      break;
    case split_kind::label:
      split_by_label(parts, shuffled, labels, settings.label);
      break;
    case split_kind::dirichlet:
      split_dirichlet(parts, shuffled, labels, settings.alpha, random);
      break;
  }

  std::vector<data_part> result;
  result.reserve(workers);
  for (auto& part : parts) {
    // An iid part keeps the shuffled order, so that K workers see the batches that one would.
    if (settings.kind != split_kind::iid) random.shuffle(std::span(part));
    result.push_back({whole.samples, std::move(part)});
  }
  return result;
}

}  // namespace covey
