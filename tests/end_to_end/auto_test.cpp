#include <algorithm>
#include <csignal>
#include <thread>

#include "tests/end_to_end/trial.hpp"

namespace covey::testing {
namespace {

struct untuned : trial {
  untuned() { job = folder.write("auto.toml", automatic_job); }

  static json last_choice(const training& run, const std::string& setting) {
    json last;
    for (const auto& choice : run.events("choice")) {
      if (choice.at("setting") == setting) last = choice;
    }
    return last;
  }

  static constexpr auto automatic_job = R"(
    model = {source = "mlp", hidden = [16]}
    data = {source = "data", batch = 8}
    optimizer = {rate = 0.01}
    strategy = {name = "auto"}
    stop = {steps = 400}
    cluster = {workers = 3, launch = "inline"}
  )";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(automatic, untuned)

BOOST_AUTO_TEST_CASE(it_learns_with_every_key_that_it_takes) {
  for (const auto& keys : std::vector<words>{
           {},
           {"strategy.servers=2", "strategy.bits=1", "strategy.bits_download=3"},
           {"strategy.compress=ternary", "strategy.compress_download=ternary",
            "strategy.sample=0.5"},
           {"strategy.monitor=sketch", "strategy.theta=0.5"},
           {"strategy.period=5", "strategy.correction=true", "optimizer.name=momentum"},
           {"data.split=dirichlet", "data.alpha=0.3", "cluster.launch=process"}}) {
    BOOST_TEST_INFO_SCOPE((keys.empty() ? "" : keys.front()));
    const auto summary = train(keys);
    BOOST_TEST(summary.at("steps") == 400);
    BOOST_TEST(summary.at("ended") == "steps");
    BOOST_TEST(summary.at("accuracy") > 0.95);
  }
}

BOOST_AUTO_TEST_CASE(a_slow_link_gets_few_bits_and_the_events_say_why) {
  auto run = start({"network.bandwidth=500kbit", "stop.steps=3000"});
  const auto summary = run.finish();
  BOOST_TEST(summary.at("accuracy") > 0.95);
  const auto bits = last_choice(run, "bits");
  BOOST_TEST(bits.at("value") < 32);
  BOOST_TEST(contains(bits.at("reason").dump(), "plain floats take"));
  BOOST_TEST(summary.at("bytes").at("wire") < 3000 * 3 * 8 * parameters / 100);
}

BOOST_AUTO_TEST_CASE(a_given_key_is_held_and_survives_the_resolved_job) {
  auto run = start({"strategy.compress=none", "strategy.max_round=4", "network.bandwidth=50Mbit"});
  run.finish();
  job = run.out() / "job.toml";
  auto again = start();
  const auto summary = again.finish();
  BOOST_TEST(summary.at("compression").at("dense").at("up") == 1);
  BOOST_TEST(summary.at("compression").at("dense").at("down") == 1);
  BOOST_TEST(summary.at("syncs") >= 400 / 4);
  BOOST_TEST(last_choice(again, "bits").at("reason") == "the job sets it");
}

BOOST_AUTO_TEST_CASE(a_fast_worker_takes_more_steps) {
  const auto steps =
      train({"node=[{name='quick', count=2}, {name='slow', slowdown=1000}]"}).at("steps_by_node");
  BOOST_TEST(steps.at("quick-1") > 2 * steps.value("slow", 0));
}

BOOST_AUTO_TEST_CASE(workers_score_the_global_model_on_their_own_data) {
  job = folder.write("own.toml", R"(
    model = {source = "mlp", hidden = [16]}
    optimizer = {rate = 0.01}
    strategy = {name = "auto"}
    stop = {steps = 100000, accuracy = 0.95, evaluate_every = 20}
    node = [{data = "data", launch = "inline", count = 2}]
  )");
  const auto summary = train();
  BOOST_TEST(summary.at("reached") == true);
  BOOST_TEST(summary.at("by_node").size() == 2U);
}

BOOST_AUTO_TEST_CASE(work_without_the_coordinator_is_merged_when_it_is_resumed) {
  auto run = start({"cluster.workers=2", "cluster.launch=join", "stop.steps=1000000000",
                    "checkpoint.every=1000000000", "optimizer.rate=0.001"});
  const auto address = run.await_address();
  auto first = join(address);
  auto second = join(address);
  wait_until("training", [&] {
    return !run.events("checkpoint").empty() && !run.events("evaluation").empty();
  });
  kill(run.id(), SIGKILL);
  run.wait();
  wait_until("both to train on", [&] {
    return contains(first.errors(), "Training on") && contains(second.errors(), "Training on");
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(500));

  // The only checkpoint is the untrained model, and the run may take no step beyond the first.
  training resumed(words{program(), "train", "--resume", "--set", "stop.steps=1", "--set",
                         "cluster.listen=" + address},
                   run.out());
  const auto summary = resumed.finish();
  BOOST_TEST(contains(resumed.errors(), "Resuming from step 0"));
  BOOST_TEST(summary.at("accuracy") > 0.95);
  BOOST_TEST((first.wait() == 0 && second.wait() == 0));
}

BOOST_AUTO_TEST_CASE(a_resumed_run_goes_on_from_its_checkpoint) {
  auto run = start({"strategy.bits_download=2", "strategy.servers=2"});
  run.finish();
  const auto summary =
      training(words{program(), "train", "--resume", "--set", "stop.steps=410"}, run.out())
          .finish();
  BOOST_TEST(summary.at("steps") == 410);
  BOOST_TEST(summary.at("accuracy") > 0.95);
}

BOOST_AUTO_TEST_CASE(fda_without_a_theta_has_twenty_rounds_also_from_its_resolved_job) {
  const words barely_drifting{"strategy.name=fda", "optimizer.rate=1e-9"};
  auto run = start(barely_drifting);
  BOOST_TEST(run.finish().at("syncs") == 20);
  BOOST_TEST(train(barely_drifting + words{"strategy.theta=federated"}).at("syncs") == 1);
  BOOST_TEST(train(barely_drifting + words{"strategy.max_round=100"}).at("syncs") == 4);
  job = run.out() / "job.toml";
  BOOST_TEST(train().at("syncs") == 20);
}

BOOST_AUTO_TEST_CASE(a_run_that_began_without_that_limit_is_resumed_without_it) {
  const words barely_drifting{"strategy.name=fda", "optimizer.rate=1e-9"};
  auto run = start(barely_drifting + words{"strategy.theta=federated"});
  run.finish();
  training resumed(words{program(), "train", job, "--resume", "--set", barely_drifting[0], "--set",
                         barely_drifting[1], "--set", "stop.steps=800"},
                   run.out());
  BOOST_TEST(resumed.finish().at("syncs") == 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
