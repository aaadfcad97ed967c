#pragma once

#include <cmath>
#include <deque>
#include <numeric>
#include <random>

#include "core/sync/in_process.hpp"
#include "core/sync/worker/flat_store.hpp"

namespace covey {

inline double correlation_of(std::span<const float> a, std::span<const float> b) {
  const auto product = [](auto x, auto y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  };
  return product(a, b) / std::sqrt(product(a, a) * product(b, b));
}

/// Workers whose every step takes the same update of their own from the weights, which start at
/// zero.
struct fixed_updates {
  static constexpr std::size_t size = 16'000;

  explicit fixed_updates(std::size_t count = 5)
      : updates(count, std::vector<float>(size)), workers(count), received(count) {
    std::mt19937 random(count);
    for (auto& update : updates)
      std::ranges::generate(update,
                            [&] { return std::normal_distribution<float>(0, 0.01)(random); });
  }

  committed_model run() {
    weights.assign(workers.size(), std::vector<float>(size));
    std::deque<flat_store> stores;
    for (std::size_t rank = 0; rank < workers.size(); ++rank) {
      workers[rank].store = &stores.emplace_back(settings.training, weights[rank]);
      workers[rank].train = [this, rank](session& sync) {
        while (sync.steps_done() < own_steps && sync.begin_step()) {
          for (std::size_t at = 0; at < size; ++at) weights[rank][at] -= updates[rank][at];
          sync.end_step(1, 7);
        }
      };
      workers[rank].on_send = [this, rank](const worker_message& content) {
        if (is_lost(rank, content)) return false;
        received[rank].push_back(content);
        return true;
      };
    }
    return train_in_process(settings, {.manifest = {{{"w", {size}}}}}, weights[0], workers);
  }

  /// The first worker's final weights, less `steps` times the weighted mean update of the first
  /// `members`.
  std::vector<float> errors(double steps, std::size_t members) const {
    double samples = 0;
    for (std::size_t rank = 0; rank < members; ++rank)
      samples += static_cast<double>(workers[rank].options.samples);
    auto rest = weights[0];
    for (std::size_t rank = 0; rank < members; ++rank) {
      const auto factor =
          static_cast<float>(steps * static_cast<double>(workers[rank].options.samples) / samples);
      for (std::size_t at = 0; at < size; ++at) rest[at] += factor * updates[rank][at];
    }
    return rest;
  }

  float worst_error(double steps, std::size_t members) const {
    const auto [least, most] = std::ranges::minmax(errors(steps, members));
    return std::max(-least, most);
  }

  template <class Content>
  std::vector<Content> sent_by(std::size_t rank) const {
    std::vector<Content> found;
    for (const auto& each : received[rank]) {
      if (const auto* content = std::get_if<Content>(&each)) found.push_back(*content);
    }
    return found;
  }

  coordinator_settings settings{{.strategy = strategy_kind::fedavg}, {.period = 1}, {.steps = 1}};
  privacy_settings& privacy = settings.training.privacy;
  std::uint64_t own_steps = UINT64_MAX;  ///< After which a worker finishes by itself.
  std::function<bool(std::size_t, const worker_message&)> is_lost = [](auto, auto&) {
    return false;
  };
  std::vector<std::vector<float>> updates;
  std::vector<std::vector<float>> weights;
  std::vector<in_process_worker> workers;
  std::vector<std::vector<worker_message>> received;  ///< By the coordinator and the shard.
};

}  // namespace covey
