#include "tests/end_to_end/trial.hpp"

namespace covey::testing {
namespace {

constexpr int model_bytes = 4 * trial::parameters;

std::vector<int> synchronised_steps(training run) {
  run.finish();
  std::vector<int> steps;
  for (const auto& event : run.events("sync")) steps.push_back(event.at("step"));
  return steps;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(strategies, trial)

BOOST_AUTO_TEST_CASE(every_strategy_learns_classes_that_no_single_worker_has) {
  // Adam rescales each worker's gradients, so that those of disjoint classes no longer add up.
  const words sorted{"data.split=sorted", "data.share=1", "stop.steps=300", "strategy.period=4",
                     "optimizer={name='sgd', rate=0.05}"};
  for (const auto* strategy :
       {"{name='fda', monitor='linear'}", "{name='fda', monitor='sketch'}", "{name='sync'}",
        "{name='fedavg'}", "{name='fedavgm'}", "{name='fedadam'}"}) {
    const double accuracy =
        train(sorted + words{std::string("strategy=") + strategy}).at("accuracy");
    BOOST_TEST(accuracy > 0.95, strategy << " got " << accuracy);
  }
}

BOOST_AUTO_TEST_CASE(with_client_sampling_half_the_workers_upload_and_the_model_learns) {
  for (const std::string name : {"fedavg", "fedavgm", "fedadam"}) {
    BOOST_TEST_INFO_SCOPE(name);
    const auto summary = train({"strategy.name=" + name, "strategy.sample=0.5", "strategy.period=5",
                                "cluster.workers=6", "stop.steps=150"});
    BOOST_TEST(summary.at("accuracy") > 0.95);
    BOOST_TEST(summary.at("bytes").at("up") == 30 * 3 * model_bytes);
  }
}

BOOST_AUTO_TEST_CASE(sync_moves_the_model_up_and_down_for_each_worker_and_step) {
  for (const auto* servers : {"strategy.servers=1", "strategy.servers=3"}) {
    const auto summary = train({"strategy.name=sync", servers});
    BOOST_TEST(summary.at("parameters") == parameters);
    BOOST_TEST(summary.at("syncs") == 60);
    BOOST_TEST(summary.at("bytes").at("up") == 60 * 3 * model_bytes);
    BOOST_TEST(summary.at("bytes").at("down") == 60 * 3 * model_bytes);
    BOOST_TEST(summary.at("bytes").at("monitor") == 0);
  }
}

BOOST_AUTO_TEST_CASE(fda_moves_the_model_each_round_and_a_state_each_step) {
  for (const auto& [monitor, floats] : {std::pair{"linear", 2}, {"sketch", 1 + 5 * 250}}) {
    const auto summary = train({std::string("strategy.monitor=") + monitor});
    const int syncs = summary.at("syncs");
    BOOST_TEST((syncs > 1 && syncs < 60), syncs << " synchronisations");
    BOOST_TEST(summary.at("bytes").at("up") == syncs * 3 * model_bytes);
    BOOST_TEST(summary.at("bytes").at("down") == syncs * 3 * model_bytes);
    BOOST_TEST(summary.at("bytes").at("monitor") == 60 * 3 * 4 * floats);
  }
}

BOOST_AUTO_TEST_CASE(a_round_ends_lag_steps_after_the_variance_passes_theta) {
  const words at_once{"strategy.theta=0", "stop.steps=10"};
  BOOST_TEST(
      synchronised_steps(start(at_once + words{"strategy.lag=3"})) == std::vector<int>({4, 8, 10}),
      boost::test_tools::per_element());
  BOOST_TEST(train(at_once + words{"strategy.lag=0"}).at("syncs") == 10);
}

BOOST_AUTO_TEST_CASE(max_round_ends_a_round_that_theta_would_not) {
  BOOST_TEST(synchronised_steps(start({"strategy.theta=1e9", "strategy.max_round=25"})) ==
                 std::vector<int>({25, 50, 60}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(fedavg_synchronises_each_period_or_else_each_local_epoch) {
  BOOST_TEST(synchronised_steps(start({"strategy.name=fedavg", "strategy.period=22"})) ==
                 std::vector<int>({22, 44, 60}),
             boost::test_tools::per_element());
  BOOST_TEST(synchronised_steps(start({"strategy.name=fedavg"})) ==
                 std::vector<int>({training_samples / (3 * 8), 60}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
