#include "core/data/split.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <utility>

#include "core/data/dirichlet.hpp"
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

void give(index_list& hand, index_span samples) {
  hand.insert(hand.end(), samples.begin(), samples.end());
}

/// Hands out `samples` in runs, so that each hand comes to its quota of `total`.
void top_up(std::span<index_list> hands, index_span samples, std::size_t total) {
  for (std::size_t worker = 0; worker < hands.size(); ++worker) {
    const auto lacking = quota(total, hands.size(), worker) - hands[worker].size();
    give(hands[worker], samples.first(lacking));
    samples = samples.subspan(lacking);
  }
}

void deal_iid(std::span<index_list> hands, index_span deck) {
  for (std::size_t i = 0; i < deck.size(); ++i) hands[i % hands.size()].push_back(deck[i]);
}

void deal_sorted(std::span<index_list> hands, std::span<std::uint32_t> deck, label_span labels,
                 double share) {
  if (!(share >= 0 && share <= 1)) {
    throw input_error("the sorted split's share is {}, but must be from 0 to 1", share);
  }
  const auto sorted = deck.first(share_of(deck.size(), share));
  std::stable_sort(sorted.begin(), sorted.end(),
                   [&](auto a, auto b) { return labels[a] < labels[b]; });
  top_up(hands, sorted, sorted.size());
  top_up(hands, deck.subspan(sorted.size()), deck.size());
}

void deal_label(std::span<index_list> hands, std::span<std::uint32_t> deck, label_span labels,
                std::int32_t label) {
  const auto others = std::stable_partition(deck.begin(), deck.end(),
                                            [&](auto sample) { return labels[sample] == label; });
  if (others == deck.begin()) {
    throw input_error("cannot split by label {}: no training sample has it", label);
  }
  top_up(hands, deck, deck.size());
}

void deal_dirichlet(std::span<index_list> hands, index_span deck, label_span labels, double alpha,
                    random_stream& random) {
  if (!(alpha > 0 && std::isfinite(alpha))) {
    throw input_error("the dirichlet split's alpha is {}, but must be a number above 0", alpha);
  }
  std::map<std::int32_t, index_list> classes;
  for (const auto sample : deck) classes[labels[sample]].push_back(sample);

  for (const auto& [label, samples] : classes) {
    const auto shares = draw_dirichlet(random, alpha, hands.size());
    double dealt = 0;
    std::size_t start = 0;
    for (std::size_t worker = 0; worker < hands.size(); ++worker) {
      dealt += shares[worker];
      const auto end = worker + 1 < hands.size() ? share_of(samples.size(), dealt) : samples.size();
      give(hands[worker], index_span(samples).subspan(start, end - start));
      start = end;
    }
  }

  for (auto& hand : hands) {
    if (!hand.empty()) continue;
    auto& fullest = *std::max_element(hands.begin(), hands.end(),
                                      [](auto& a, auto& b) { return a.size() < b.size(); });
    hand.push_back(fullest.back());
    fullest.pop_back();
  }
}

}  // namespace

std::vector<data_part> split(const data_part& whole, const split_settings& settings,
                             std::size_t workers) {
  if (workers == 0) throw std::invalid_argument("a split needs a worker");
  if (whole.indices.size() < workers) {
    throw input_error("there are {} workers but only {} training samples; each worker needs one",
                      workers, whole.indices.size());
  }
  if (settings.kind != split_kind::iid && whole.samples->task() != task_kind::classification) {
    throw input_error("{} has no classes to split by; use the iid split", whole.samples->origin());
  }
  random_stream random(settings.seed, purpose::split);
  auto deck = whole.indices;
  random.shuffle(std::span(deck));

  const auto labels = whole.samples->labels();
  std::vector<index_list> hands(workers);
  switch (settings.kind) {
    case split_kind::iid:
      deal_iid(hands, deck);
      break;
    case split_kind::sorted:
      deal_sorted(hands, deck, labels, settings.share);
      break;
    case split_kind::label:
      deal_label(hands, deck, labels, settings.label);
      break;
    case split_kind::dirichlet:
      deal_dirichlet(hands, deck, labels, settings.alpha, random);
      break;
  }

  std::vector<data_part> parts;
  parts.reserve(workers);
  for (auto& hand : hands) {
    // An iid hand keeps the deck's order, so that K workers see the batches that one would.
    if (settings.kind != split_kind::iid) random.shuffle(std::span(hand));
    parts.push_back({whole.samples, std::move(hand)});
  }
  return parts;
}

}  // namespace covey
