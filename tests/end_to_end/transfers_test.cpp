#include <numeric>

#include "tests/end_to_end/trial.hpp"

namespace covey::testing {
namespace {

int layers_in(const json& segments) {
  return std::accumulate(segments.begin(), segments.end(), 0,
                         [](int sum, const json& count) { return sum + count.get<int>(); });
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(transfers, trial)

BOOST_AUTO_TEST_CASE(neither_a_schedule_nor_the_number_of_servers_changes_the_model) {
  for (const auto* strategy :
       {"{name='sync'}", "{name='fda', lag=3}", "{name='fedadam', period=7, sample=0.7}"}) {
    for (const auto* compress : {"strategy.compress=none", "strategy.compress=adacomp"}) {
      BOOST_TEST_INFO_SCOPE(strategy << ' ' << compress);
      const words job{std::string("strategy=") + strategy, compress, "model.hidden=[16, 8, 8]"};
      const auto expected = model_hash(job + words{"strategy.schedule=sequential"});
      BOOST_TEST(model_hash(job + words{"strategy.schedule=layerwise"}) == expected);
      BOOST_TEST(model_hash(job + words{"strategy.schedule=ibatch", "strategy.servers=2"}) ==
                 expected);
      BOOST_TEST(model_hash(job + words{"strategy.schedule=dynacomm", "strategy.servers=4"}) ==
                 expected);
    }
  }
}

BOOST_AUTO_TEST_CASE(every_strategy_learns_with_every_compressor) {
  for (const std::string strategy : {"fda", "sync", "fedavg", "fedavgm", "fedadam"}) {
    for (const std::string compressor : {"adacomp", "local-selection", "dryden", "ternary"}) {
      BOOST_TEST_INFO_SCOPE(strategy << ' ' << compressor);
      const auto summary = train({"strategy.name=" + strategy, "strategy.compress=" + compressor,
                                  "strategy.period=4", "strategy.dense_bin=20", "stop.steps=400",
                                  "optimizer={name='sgd', rate=0.05}"});
      BOOST_TEST(summary.at("accuracy") > 0.95);
      for (const auto* way : {"up", "down"}) {
        const double ratio = summary.at("compression").at("dense").at(way);
        const double plain = summary.at("syncs").get<double>() * 3 * 4 * parameters;
        BOOST_TEST(ratio > 10);
        BOOST_TEST(ratio == plain / summary.at("bytes").at(way).get<double>(),
                   boost::test_tools::tolerance(1e-9));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(an_exact_download_of_sparse_updates_is_sparse_too) {
  const auto summary = train({"strategy.compress=ternary", "strategy.compress_download=none"});
  // Three workers touch at most 15% of the entries, and a position costs less than its value.
  BOOST_TEST(summary.at("compression").at("dense").at("down") > 1 / (0.15 * 2));
  BOOST_TEST(summary.at("residue_norm") > 0);
}

BOOST_AUTO_TEST_CASE(every_worker_plans_from_its_own_link_and_the_run_predicts_its_step) {
  auto run = start({"strategy.name=sync", "stop.steps=20",
                    "node=[{name='far', bandwidth='500kbit'}, {name='near', slowdown=2}]",
                    "cluster.workers=2"});
  const auto summary = run.finish();
  BOOST_TEST(summary.at("emulated") == true);
  // Bounds that follow from the emulated rate, which a busy machine cannot break.
  const double transfers_ms = 2 * 4 * parameters / 62.5;
  BOOST_TEST(summary.at("step_ms") > transfers_ms);
  BOOST_TEST(summary.at("predicted_step_ms") > 0.8 * transfers_ms);
  std::map<std::string, double> rates;
  for (const auto& plan : run.events("plan")) {
    BOOST_TEST(layers_in(plan.at("forward")) == 2);
    BOOST_TEST(layers_in(plan.at("backward")) == 2);
    rates[plan.at("worker")] = plan.at("push_bytes_per_second");
  }
  BOOST_TEST(rates.size() == 2U);
  BOOST_TEST(rates["far"] < 1.25 * 62'500);
}

BOOST_AUTO_TEST_CASE(an_automatic_theta_rises_on_a_slow_link) {
  auto run = start({"strategy.theta=auto", "strategy.lag=0", "network.bandwidth=500kbit",
                    "strategy.max_round=20"});
  run.finish();
  const auto syncs = run.events("sync");
  BOOST_TEST(syncs.front().at("theta") == 4.91e-5 * parameters);
  BOOST_TEST(syncs.at(1).at("theta") > syncs.front().at("theta"));
}

BOOST_AUTO_TEST_CASE(a_model_larger_than_the_credit_window_synchronises_across_many_workers) {
  const auto summary = train(
      {"strategy.name=sync", "model.hidden=[1000, 1000]", "cluster.workers=12", "stop.steps=3"});
  BOOST_TEST(summary.at("bytes").at("up") == 3 * 12 * 4 * summary.at("parameters").get<int>());
}

BOOST_AUTO_TEST_CASE(a_hundred_and_twenty_eight_inline_workers_train_with_adacomp) {
  const auto summary =
      train({"strategy.name=sync", "strategy.compress=adacomp", "strategy.dense_bin=20",
             "cluster.workers=128", "data.batch=2", "optimizer.rate=0.03"});
  BOOST_TEST(summary.at("accuracy") > 0.95);
}

BOOST_AUTO_TEST_CASE(profile_times_each_layer_of_a_model) {
  process run({program(), "profile", "lenet5", "--json"});
  BOOST_TEST_REQUIRE(run.wait() == 0);
  std::vector<int> sizes;
  const auto report = json::parse(run.output());
  for (const auto& layer : report.at("layers")) {
    sizes.push_back(layer.at("parameters"));
    BOOST_TEST((layer.at("forward_ms") > 0 && layer.at("backward_ms") > 0));
  }
  BOOST_TEST(sizes == std::vector({156, 2416, 48'120, 10'164, 850}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(plan_schedule_answers_a_problem_file) {
  const auto file = folder.write("problem.json", R"({"overhead": 1, "pull": [1, 1, 6],
      "forward": [4, 4, 1], "backward": [4, 4, 1], "push": [1, 1, 6]})");
  process run({program(), "plan", "schedule", file, "--json"});
  BOOST_TEST_REQUIRE(run.wait() == 0);
  BOOST_TEST(json::parse(run.output()).at("forward") == json({{"segments", {2, 1}}, {"time", 12}}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
