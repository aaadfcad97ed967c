#include <algorithm>
#include <csignal>
#include <random>
#include <thread>

#include "tests/end_to_end/trial.hpp"
#include "tests/support/private_network.hpp"

namespace covey::testing {
namespace {

struct faulty : trial {
  training start_endless(const words& settings, const words& launcher = {}) {
    return start(words{"stop.steps=1000000000", "strategy.max_round=10", "strategy.period=10",
                       "cluster.timeout=2"} +
                     settings,
                 launcher);
  }

  /// Returns at a seeded moment, once there has been more training.
  void await_progress(training& run) {
    const auto before = run.events("evaluation").size();
    await(run, "evaluation", before + 2);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 5000));
  }

  static void await(training& run, const std::string& kind, std::size_t count) {
    wait_until(kind, [&] { return run.ended() || run.events(kind).size() >= count; });
    BOOST_TEST_REQUIRE(!run.ended(), "it ended early:\n" << run.errors());
  }

  json interrupt(training& run) {
    await_progress(run);
    wait_until("a model that has learnt", [&] {
      return run.ended() || run.events("evaluation").back().at("accuracy") > 0.98;
    });
    kill(run.id(), SIGINT);
    auto summary = run.finish(128 + SIGINT);
    BOOST_TEST(summary.at("accuracy") > 0.95);
    return summary;
  }

  static pid_t child_named(const training& run, const std::string& name) {
    const auto nodes = run.children();
    const auto found = std::ranges::find_if(nodes, [&](pid_t node) {
      return bool(contains(read_file("/proc/" + std::to_string(node) + "/cmdline"), name));
    });
    BOOST_TEST_REQUIRE((found != nodes.end()));
    return *found;
  }

  std::mt19937 random{2};
};

constexpr auto one_joins = "node=[{count=2}, {name='shed', launch='join'}]";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(faults, faulty)

BOOST_AUTO_TEST_CASE(a_killed_worker_is_dropped_and_its_successor_joins) {
  for (const auto& variant : std::vector<words>{
           {"strategy.lag=3", "strategy.compress=adacomp"},
           {"strategy.name=sync", "strategy.servers=2"},
           {"strategy.name=auto", "strategy.servers=2", "strategy.bits=2"},
           {"strategy.name=fedavg", "strategy.sample=0.7", "strategy.compress=ternary"}}) {
    BOOST_TEST_INFO_SCOPE(variant.front());
    auto run = start_endless(variant + words{one_joins});
    for (std::size_t kills = 1; kills <= 2; ++kills) {
      {
        const auto shed = join(run.await_address());
        await(run, "joined", kills - 1);
        await_progress(run);
      }
      await(run, "left", kills);
    }
    const auto summary = interrupt(run);
    BOOST_TEST(summary.at("left").size() == 2U);
    BOOST_TEST(summary.at("joined").at(0).at("node") == "shed");
  }
}

BOOST_AUTO_TEST_CASE(a_frozen_worker_is_dropped_and_comes_back_when_it_thaws) {
  auto run = start_endless({one_joins, "strategy.servers=2"});
  const auto shed = join(run.await_address());
  await_progress(run);
  kill(shed.id(), SIGSTOP);
  await(run, "left", 1);
  await_progress(run);
  kill(shed.id(), SIGCONT);
  await(run, "joined", 1);
  BOOST_TEST(contains(interrupt(run).at("left").at(0).at("reason").dump(), "silent"));
}

BOOST_AUTO_TEST_CASE(a_worker_that_is_cut_off_comes_back_with_its_link,
                     *boost::unit_test::precondition(can_make_networks)) {
  const private_network home;
  const private_network away;
  home.connect("10.0.0.1", away, "10.0.0.2");
  auto run = start_endless({one_joins, "cluster.listen=10.0.0.1:0", "cluster.insecure=true"},
                           home.enter());
  const auto shed = join(run.await_address(), {}, away.enter());
  await_progress(run);
  away.shell("ip link set cable down");
  await(run, "left", 1);
  away.shell("ip link set cable up");
  await(run, "joined", 1);
  BOOST_TEST(interrupt(run).at("joined").at(0).at("node") == "shed");
}

BOOST_AUTO_TEST_CASE(below_the_quorum_the_run_checkpoints_and_waits) {
  auto run = start_endless({"cluster.launch=process", "checkpoint.every=1000000000"});
  await_progress(run);
  kill(child_named(run, "worker-2"), SIGKILL);
  await_progress(run);
  kill(child_named(run, "worker-1"), SIGKILL);
  const auto address = run.await_line("Waiting for more: covey node --join ");
  await(run, "checkpoint", 1);
  const auto step = run.events("sync").back().at("step");
  BOOST_TEST(run.events("checkpoint").at(0).at("step") == step);
  const auto helper = join(address);
  const auto summary = interrupt(run);
  BOOST_TEST(summary.at("left").at(0).at("node") == "worker-2");
  BOOST_TEST(summary.at("joined").at(0).at("step") == step);
}

BOOST_AUTO_TEST_CASE(a_node_with_its_own_data_joins_a_full_cluster) {
  auto run = start_endless({one_joins});
  const auto shed = join(run.await_address());
  await_progress(run);
  const auto barn = join(run.await_address(), {"--name", "barn", "--data", folder / "data"});
  await(run, "joined", 1);
  const auto summary = interrupt(run);
  BOOST_TEST(summary.at("joined").at(0).at("node") == "barn");
  BOOST_TEST(summary.at("left").empty());
}

BOOST_AUTO_TEST_CASE(a_lost_server_is_replaced_and_the_model_is_that_of_a_calm_run) {
  const words settings{"strategy.name=sync", "strategy.servers=2", "checkpoint.every=50",
                       "node=[{count=3}, {role='server', launch='process'}]"};
  auto run = start_endless(settings);
  await(run, "checkpoint", 1);
  kill(child_named(run, "server-1"), SIGKILL);
  await(run, "resume", 1);
  const auto summary = interrupt(run);
  BOOST_TEST(summary.at("left").at(0).at("node") == "server-1");
  BOOST_TEST(run.events("resume").at(0).at("step") > 0);
  BOOST_TEST(summary.at("model_sha256") ==
             model_hash(settings + words{"stop.steps=" + summary.at("steps").dump()}));
}

BOOST_AUTO_TEST_CASE(a_step_that_outlasts_the_timeout_is_no_fault) {
  const auto summary = train({"model.hidden=[4096]", "data.batch=256", "stop.steps=1",
                              "cluster.timeout=1", "cluster.workers=1", "node=[{slowdown=150}]"});
  BOOST_TEST(summary.at("seconds") > 1, "the step was too short to tell");
  BOOST_TEST(summary.at("left").empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
