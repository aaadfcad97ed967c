#include <boost/test/unit_test.hpp>

#include <cmath>
#include <deque>

#include "core/sync/in_process.hpp"
#include "core/sync/worker/flat_store.hpp"

namespace covey {
namespace {

/// Workers whose one weight grows by 1 in each step, and whose gradient is always -1.
struct counters {
  committed_model run(strategy_kind strategy, const std::vector<int>& steps,
                      const stop_rules& stop = {}) {
    const training_settings settings{
        .optimizer = {.kind = optimizer_kind::momentum, .rate = 1, .momentum = 0.5},
        .strategy = strategy};
    std::deque<flat_store> stores;
    std::vector<in_process_worker> workers;
    for (const auto count : steps) {
      auto& weight = weights.emplace_back(static_cast<float>(100 * workers.size()));
      stores.emplace_back(settings, std::span(&weight, 1), std::span(&gradient, 1));
      workers.push_back({&stores.back(), {}, [&, count](session& sync) {
                           for (int step = 0; sync.begin_step() && step < count; ++step) {
                             if (strategy != strategy_kind::sync) ++weight;
                             sync.end_step(1, loss);
                           }
                         }});
    }
    return train_in_process({settings, {.theta = 1e9, .lag = 2, .period = 4}, stop},
                            {.manifest = {{{"w", {1}}}}}, {10}, workers);
  }

  bool all_hold(float value) const {
    return std::ranges::count(weights, value) == std::ssize(weights);
  }

  std::deque<float> weights;
  float gradient = -1;
  double loss = 1;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sessions, counters)

BOOST_AUTO_TEST_CASE(workers_that_start_apart_all_take_the_initial_model) {
  run(strategy_kind::fda, {0, 0});
  BOOST_TEST(all_hold(10));
}

BOOST_AUTO_TEST_CASE(finishing_hands_in_a_round_that_the_variance_would_never_end) {
  BOOST_TEST(run(strategy_kind::fda, {7, 7}).syncs == 1U);
  BOOST_TEST(all_hold(17));
}

BOOST_AUTO_TEST_CASE(the_others_go_on_without_a_worker_that_has_finished) {
  run(strategy_kind::fedavg, {2, 11});
  BOOST_TEST(all_hold(10 + (2 + 4) / 2.0 + 4 + 3));
}

BOOST_AUTO_TEST_CASE(finishing_adds_no_step_of_the_shards_optimiser) {
  BOOST_TEST(run(strategy_kind::sync, {3, 3}).step == 3U);
  BOOST_TEST(all_hold(10 + 1 + 1.5 + 1.75));
}

BOOST_AUTO_TEST_CASE(a_stop_rule_ends_loops_that_would_go_on) {
  run(strategy_kind::fedavg, {1000, 1000}, {.steps = 6});
  BOOST_TEST(all_hold(16));
}

BOOST_AUTO_TEST_CASE(one_workers_error_ends_the_run_for_all) {
  loss = std::nan("");
  BOOST_CHECK_EXCEPTION(run(strategy_kind::fda, {5, 0}), std::runtime_error, [](const auto& error) {
    return std::string(error.what()).starts_with("the loss is NaN at step 1");
  });
}

BOOST_AUTO_TEST_CASE(manifests_differ_at_the_first_tensor_that_travels) {
  const manifest_tensor frozen{.name = "base", .shape = {9}, .role = tensor_role::frozen};
  const model_manifest model{{{"a", {2, 3}}, {"b", {3}}}};
  BOOST_TEST(!first_difference({{frozen, {"a", {2, 3}}, {"b", {3}}}}, model));
  BOOST_TEST(first_difference({{{"a", {3, 2}}, {"c", {3}}}}, model).value() ==
             R"("a" [3, 2], not "a" [2, 3])");
  BOOST_TEST(first_difference({{{"a", {2, 3}}}}, model).value() ==
             R"(no further tensor, not "b" [3])");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
