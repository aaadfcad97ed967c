#include <algorithm>
#include <csignal>
#include <regex>

#include "tests/end_to_end/trial.hpp"

namespace covey::testing {
namespace {

words endless() {
  return {"stop.steps=1000000000", "stop.evaluate_every=10", "strategy.max_round=10"};
}

/// Three worker processes, part of the way through a run that will not end by itself.
struct under_way : trial {
  under_way() {
    run.await_evaluation();
    nodes = run.children();
    BOOST_TEST_REQUIRE(nodes.size() == 3U);
  }

  bool nodes_are_gone() const { return std::ranges::none_of(nodes, is_running); }

  /// Holds the model against that of an undisturbed run to the same step.
  void check_model_is_a_committed_one(const json& summary) {
    BOOST_TEST_REQUIRE(summary.at("steps") > 0);
    auto calm = start(endless() + words{"stop.steps=" + summary.at("steps").dump()});
    BOOST_TEST(summary.at("model_sha256") == calm.finish().at("model_sha256"));
    BOOST_TEST((read_file(run.out() / "model.onnx") == read_file(calm.out() / "model.onnx")));
  }

  training run = start(endless() + words{"cluster.launch=process"});
  std::vector<pid_t> nodes;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(endings, trial)

BOOST_AUTO_TEST_CASE(a_run_that_ends_short_of_its_target_succeeds_and_says_not_reached) {
  const auto summary = train({"stop.steps=2", "stop.accuracy=1", "optimizer.rate=1e-6"});
  BOOST_TEST(summary.at("reached") == false);
  BOOST_TEST(summary.at("steps") == 2);
}

BOOST_AUTO_TEST_CASE(a_run_stops_on_the_first_evaluated_model_that_meets_its_target) {
  for (const std::string measure : {"accuracy", "loss"}) {
    BOOST_TEST_INFO_SCOPE(measure);
    auto run = start(endless() + words{"stop." + measure + "=0.9", "optimizer.rate=0.001"});
    const auto summary = run.finish();
    const auto scores = run.events("evaluation");
    const auto first = std::ranges::find_if(scores, [&](const json& score) {
      return measure == "loss" ? score.at("loss") <= 0.9 : score.at("accuracy") >= 0.9;
    });
    BOOST_TEST_REQUIRE((first != scores.begin() && first != scores.end()));
    BOOST_TEST(summary.at("reached") == true);
    BOOST_TEST(summary.at("steps") == first->at("step"));
    BOOST_TEST(summary.at(measure) == first->at(measure));
  }
}

BOOST_AUTO_TEST_CASE(epochs_count_passes_over_the_data_of_all_workers) {
  BOOST_TEST(train(endless() + words{"stop.epochs=2"}).at("steps") == 2 * training_samples / 24);
}

BOOST_AUTO_TEST_CASE(a_time_limit_ends_a_round_that_nothing_else_would) {
  const auto summary = train({"stop.steps=1000000000", "strategy.theta=1e30", "stop.seconds=0.2"});
  BOOST_TEST(summary.at("ended") == "time");
  BOOST_TEST(summary.at("syncs") == 1);
}

BOOST_AUTO_TEST_CASE(a_loss_that_turns_nan_stops_the_run_with_the_step_and_the_worker) {
  for (const std::string name : {"fda", "sync", "fedavg"}) {
    auto run = start({"strategy.name=" + name, "optimizer.name=sgd", "optimizer.rate=1e30"});
    BOOST_TEST(run.wait() == 1);
    const std::regex expected(R"(error: worker "worker-[123]": .*(NaN|infinite) at step \d+)");
    BOOST_TEST(std::regex_search(run.errors(), expected), run.errors());
  }
}

BOOST_FIXTURE_TEST_CASE(ctrl_c_leaves_the_last_committed_model_and_no_process, under_way) {
  kill(-run.id(), SIGINT);
  const auto summary = run.finish(128 + SIGINT);
  BOOST_TEST(nodes_are_gone());
  BOOST_TEST(summary.at("steps") == run.events("sync").back().at("step"));
  check_model_is_a_committed_one(summary);
}

BOOST_FIXTURE_TEST_CASE(a_killed_coordinator_leaves_no_process, under_way) {
  kill(run.id(), SIGKILL);
  BOOST_CHECK_NO_THROW(wait_until("the nodes to end", [&] { return nodes_are_gone(); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
