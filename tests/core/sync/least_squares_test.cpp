#include <boost/test/unit_test.hpp>

#include <numeric>
#include <random>

#include "core/sync/in_process.hpp"
#include "core/sync/worker/flat_store.hpp"

namespace covey {

BOOST_AUTO_TEST_CASE(three_sessions_fit_a_least_squares_model_with_fda_and_adacomp) {
  constexpr std::size_t size = 200;
  std::vector<float> truth(size);
  std::ranges::generate(truth, [at = 0]() mutable { return static_cast<float>(at++ % 7 - 3); });
  const training_settings settings{.strategy = strategy_kind::fda,
                                   .compression = {compressor_kind::adacomp, 20, 20}};

  std::vector weights(3, std::vector<float>(size));
  std::vector<flat_store> stores;
  stores.reserve(weights.size());
  std::vector<in_process_worker> workers;
  for (auto& w : weights) {
    const auto train = [&w, &truth, seed = workers.size()](session& sync) {
      std::mt19937 random(seed);  // Each worker has samples of its own.
      std::vector<float> x(size);
      for (int step = 0; step < 6000 && sync.begin_step(); ++step) {
        std::ranges::generate(x, [&] { return random() % 2 == 0 ? -1.0F : 1.0F; });
        const auto error = std::inner_product(x.begin(), x.end(), w.begin(), 0.0F) -
                           std::inner_product(x.begin(), x.end(), truth.begin(), 0.0F);
        for (std::size_t at = 0; at < size; ++at) w[at] -= 0.002F * error * x[at];
        sync.end_step(1, error * error);
      }
    };
    workers.push_back({&stores.emplace_back(settings, w), {}, train});
  }
  const auto run = train_in_process({settings, {.theta = 0.5, .max_round = 20}},
                                    {.manifest = {{{"w", {size}}}}}, weights[0], workers);

  for (std::size_t at = 0; at < size; ++at) BOOST_TEST(std::abs(weights[0][at] - truth[at]) < 0.01);
  BOOST_TEST((weights[1] == weights[0] && weights[2] == weights[0]));
  BOOST_TEST(run.syncs > 6000U / 20 + 1);  // The variance ended some rounds early.
  BOOST_TEST(run.syncs < 6000U / 5);
  const auto sent = run.traffic.up[static_cast<std::size_t>(layer_kind::dense)];
  BOOST_TEST(sent.packed < sent.plain / 5);
}

}  // namespace covey
