#include <boost/test/unit_test.hpp>

#include <atomic>
#include <barrier>
#include <deque>
#include <random>

#include "core/sync/in_process.hpp"
#include "core/sync/shard/async_fold.hpp"
#include "core/sync/worker/flat_store.hpp"

namespace covey {
namespace {

using worker_step = std::function<void(std::uint32_t rank, std::span<float> weights,
                                       std::span<float> gradients, flat_store& store)>;

/// Trains a model of two tensors from zeros, on threads, and returns what all workers end with.
std::vector<float> train_async(training_settings settings, round_rules rules,
                               const stop_rules& stop, const std::vector<int>& steps,
                               const worker_step& step) {
  settings.strategy = strategy_kind::automatic;
  rules.tunes_theta = true;
  const model_manifest model{{{"large", {20'000}}, {"small", {3}}}};
  const std::vector<float> zeros(model.size(tensor_role::trained));
  std::vector weights(steps.size(), zeros);
  auto gradients = weights;
  std::deque<flat_store> stores;
  std::vector<in_process_worker> workers;
  for (std::uint32_t rank = 0; rank < steps.size(); ++rank) {
    auto& store = stores.emplace_back(settings, weights[rank], gradients[rank]);
    workers.push_back({&store, {}, [&, rank](session& sync) {
                         for (int taken = 0; taken < steps[rank] && sync.begin_step(); ++taken) {
                           step(rank, weights[rank], gradients[rank], stores[rank]);
                           sync.end_step(1, 0);
                         }
                       }});
  }
  train_in_process({settings, rules, stop}, {.manifest = model}, zeros, workers);
  for (const auto& each : weights) BOOST_TEST((each == weights.front()));
  return weights.front();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sessions_without_lockstep)

BOOST_AUTO_TEST_CASE(whatever_the_code_leaves_out_is_in_the_final_model) {
  const auto push = [](std::size_t at) { return static_cast<float>(at % 13) / 16 - 0.25F; };
  for (const auto kind : {compressor_kind::none, compressor_kind::ternary}) {
    const auto model = train_async({.shards = 2, .compression = {kind}, .download = kind},
                                   {.fixed = {.bits = 1, .download_bits = 1}}, {}, {200},
                                   [&](auto, auto weights, auto, auto&) {
                                     for (std::size_t at = 0; at < weights.size(); ++at)
                                       weights[at] += push(at);
                                   });
    for (std::size_t at = 0; at < model.size(); at += 7)
      BOOST_TEST(std::abs(model[at] - 200 * push(at)) < 1e-3);
  }
}

BOOST_AUTO_TEST_CASE(a_stop_rule_ends_the_loops_at_that_mean_of_steps) {
  std::atomic<int> taken = 0;
  train_async({}, {.period = 10}, {.steps = 500}, {100'000, 100'000, 100'000},
              [&](auto&&...) { ++taken; });
  BOOST_TEST(taken >= 3 * 500);
  BOOST_TEST(taken <
             3 * 550);  // Each may be a round ahead when the steps left are shared out again.
}

BOOST_AUTO_TEST_CASE(the_correction_finds_the_optimum_that_local_steps_miss) {
  // Half of (w - 1)² and 9 (w + 1)² is least at -0.8. Twenty local steps take the second worker
  // most of the way to its own optimum, and plain averaging then settles at -0.65.
  const auto error_with = [](bool correction) {
    std::barrier equal_speeds(2);
    const auto model = train_async(
        {},
        {.period = 20, .fixed = {.server_rate = 1, .server_momentum = 0, .correction = correction}},
        {}, {1500, 1500}, [&](auto rank, auto weights, auto gradients, auto& store) {
          equal_speeds.arrive_and_wait();
          for (std::size_t at = 0; at < weights.size(); ++at)
            gradients[at] = rank == 0 ? weights[at] - 1 : 9 * (weights[at] + 1);
          store.correct_gradients({0, weights.size()});
          for (std::size_t at = 0; at < weights.size(); ++at) weights[at] -= 0.01F * gradients[at];
        });
    return std::abs(model.front() + 0.8);
  };
  BOOST_TEST(error_with(true) < error_with(false) / 2);
}

BOOST_AUTO_TEST_CASE(unlike_labels_turn_the_correction_on_though_the_rest_is_noise) {
  const auto is_corrected = [](float other_head_gradient) {
    std::atomic<bool> corrected = false;
    std::array random{std::mt19937(1), std::mt19937(2)};
    train_async({}, {.period = 16}, {}, {400, 400},
                [&](auto rank, auto weights, auto gradients, auto& store) {
                  std::ranges::generate(gradients, [&] {
                    return std::uniform_real_distribution<float>(-1, 1)(random.at(rank));
                  });
                  std::ranges::fill(gradients.last(3), rank == 0 ? 1 : other_head_gradient);
                  const auto own = gradients.front();
                  store.correct_gradients({0, weights.size()});
                  if (gradients.front() != own) corrected = true;
                  for (std::size_t at = 0; at < weights.size(); ++at)
                    weights[at] -= 0.01F * gradients[at];
                });
    return corrected.load();
  };
  BOOST_TEST(is_corrected(-1));
  BOOST_TEST(!is_corrected(1));
}

BOOST_AUTO_TEST_CASE(a_shard_takes_nesterovs_step_and_weighs_an_old_update_down) {
  const block_map blocks(model_manifest{{{"w", {1}}}}.layout(), 1);
  update_coder coder(blocks, {});
  std::vector<float> model{0};
  auto pending = model;
  auto momentum = model;
  async_fold fold(1, pending, momentum);
  const auto take_round = [&](std::uint64_t round, std::uint64_t version, float update) {
    fold.open(
        {.round = {round}, .members = {{.weight = 0.5}}, .step = server_step{exact_bits, 2, 0.5}});
    BOOST_TEST(fold.add(0, version, 0, {0, 1}, pack_dense(0, std::vector{update}), 1).completes);
    fold.commit(0, {0, 1}, coder, exact_bits, model);
    BOOST_TEST(fold.take_merged({}, 0));
  };
  take_round(8, 8, 2);  // The mean is 1, and so is the momentum.
  BOOST_TEST(model[0] == -2 * (1 + 0.5F * 1));
  take_round(9, 5, 8);  // Four rounds old, so the mean is 2, and the momentum 2.5.
  BOOST_TEST(model[0] == -3 - 2 * (2 + 0.5F * 2.5F));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
