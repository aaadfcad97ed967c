#include <fmt/core.h>

#include <cmath>
#include <csignal>

#include "tests/end_to_end/trial.hpp"

namespace covey::testing {
namespace {

constexpr auto training_case = COVEY_SOURCE_DIR "/tests/end_to_end/training_case.py";

/// The example job, on a model with two outputs and on nodes that have three classes between them.
struct fine_tuning : trial {
  static constexpr int trained = 8 * 27 + 2 * 8 + (8 + 1) * 3;
  static constexpr int statistics = 2 * 8;

  fine_tuning() {
    output_of({python(), training_case, "write", folder.path()});
    job = folder.write("tune.toml", read_file(COVEY_SOURCE_DIR "/apps/jobs/fine-tune.toml"));
  }

  words settings(const words& more = {}) const {
    return words{"model.source=" + (folder / "net.onnx").string(),
                 "model.freeze=['wide']",
                 "data.batch=8",
                 "optimizer.rate=0.01",
                 "stop.steps=60",
                 "stop.evaluate_every=20",
                 "strategy.name=fda",
                 "strategy.max_round=3"} +
           more;
  }

  process check(const words& more) const {
    words command{program(), "check", job, "--json"};
    for (const auto& setting : settings(more)) command.insert(command.end(), {"--set", setting});
    return process(command);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(own_models, fine_tuning)

BOOST_AUTO_TEST_CASE(each_nodes_score_is_that_of_the_exported_model_in_onnx_runtime) {
  auto run = start(settings());
  const auto summary = run.finish();
  const auto peer =
      json::parse(output_of({python(), training_case, "score", run.out() / "model.onnx",
                             folder / "gate", folder / "shed", folder / "barn"}));
  double pooled = 0;
  for (std::size_t node = 0; node < 3; ++node) {
    const auto& reported = summary.at("by_node").at(node);
    BOOST_TEST(std::abs(double{reported.at("loss")} - double{peer.at(node)}) < 1e-4);
    pooled += double{peer.at(node)} * double{reported.at("samples")} / 35;
  }
  BOOST_TEST(std::abs(double{summary.at("loss")} - pooled) < 1e-4);
  BOOST_TEST(summary.at("accuracy") > 0.9);
  BOOST_TEST(summary.at("by_class").at(2).at("class") == "cat");
  BOOST_TEST(summary.at("by_class").at(2).at("samples") == 15);

  const int rounds = summary.at("syncs");
  const int each_way = rounds * 3 * 4 * (trained + statistics);
  BOOST_TEST(summary.at("parameters") == trained);
  BOOST_TEST(summary.at("bytes").at("up") == each_way);
  BOOST_TEST(summary.at("bytes").at("down") == each_way + 3 * file_size(folder / "net.onnx"));
  BOOST_TEST(contains(read_file(run.out() / "model.safetensors"), "\"variance\""));
}

BOOST_AUTO_TEST_CASE(an_interrupted_run_is_scored_and_resumes_to_the_same_model_but_no_other) {
  auto run = start(settings({"stop.steps=1000000000", "strategy.servers=2"}));
  run.await_evaluation();
  kill(run.id(), SIGINT);
  const auto stopped = run.finish(128 + SIGINT);
  BOOST_TEST(stopped.at("steps") == run.events("sync").back().at("step"));
  BOOST_TEST(stopped.at("by_node").size() == 3U);

  const auto last_step = fmt::format("stop.steps={}", int{stopped.at("steps")} + 10);
  const words resume{program(), "train", "--resume", "--set", last_step};
  training other(resume + words{"--set", "model.source=" + (folder / "other.onnx").string()},
                 run.out());
  BOOST_TEST(other.wait() == 2);
  BOOST_TEST(contains(other.errors(), "its model is file "));
  BOOST_TEST(training(resume, run.out()).finish().at("model_sha256") ==
             model_hash(settings({last_step, "cluster.launch=inline"})));
}

BOOST_AUTO_TEST_CASE(check_reports_every_node_and_every_unsupported_operator) {
  auto sound = check({});
  BOOST_TEST_REQUIRE(sound.wait() == 0, sound.errors());
  const auto report = json::parse(sound.output());
  BOOST_TEST(report.at("model").at("parameters") == trained);
  BOOST_TEST(report.at("nodes").at(1).at("classes") == json({{"bee", 40}, {"cat", 40}}));
  BOOST_TEST(report.at("predicted_seconds") > 0);

  auto troubled =
      check({"cluster.timeout=1",
             fmt::format("node=[{{name='a', data='{0}/absent'}}, {{name='b', launch='join'}},"
                         "{{name='c', data='{0}/gate', memory='1MB'}}]",
                         folder.path().string())});
  BOOST_TEST(troubled.wait() == 2);
  for (const auto* part : {"absent: no such file", "\"b\": it has not joined", "\"c\": it needs"}) {
    BOOST_TEST(contains(troubled.errors(), part));
  }

  auto odd = check({"model.source=" + (folder / "odd.onnx").string()});
  BOOST_TEST(odd.wait() == 2);
  for (const auto* type : {"Cosh", "GlobalLpPool"}) BOOST_TEST(contains(odd.errors(), type));

  auto narrow = start(settings({"model.classes=2"}));
  BOOST_TEST(narrow.wait() == 2);
  BOOST_TEST(contains(narrow.errors(), "3 classes between them, but the model has 2 outputs"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(own_data, trial)

BOOST_AUTO_TEST_CASE(a_regression_stops_on_its_loss) {
  std::string table = "a,price,b\n";
  for (int row = 0; row < 400; ++row) {
    const auto a = std::sin(row), b = std::cos(3 * row);
    table += fmt::format("{:.4f},{:.4f},{:.4f}\n", a, 2 * a - b, b);
  }
  const words settings{"data.source=" + folder.write("prices.csv", table).string(),
                       "data.target=price", "stop.steps=5000", "strategy.max_round=20"};
  const auto summary = train(settings + words{"stop.loss=0.01"});
  BOOST_TEST(summary.at("reached") == true);
  BOOST_TEST(summary.at("accuracy").is_null());
  auto refused = start(settings + words{"stop.accuracy=0.5"});
  BOOST_TEST(refused.wait() == 2);
  BOOST_TEST(contains(refused.errors(), "set stop.loss"));
}

BOOST_AUTO_TEST_CASE(nodes_with_different_letters_learn_one_language) {
  std::string first, second;
  for (int line = 0; line < 200; ++line) first += "abc", second += "xyz ";
  folder.write("a.txt", first);
  folder.write("x.txt", second);
  job = folder.write("text.toml", R"(
    model = {source = "char-lstm", hidden = [16]}
    data = {length = 8, batch = 8}
    optimizer = {rate = 0.01}
    stop = {steps = 150}
    node = [{data = "a.txt"}, {data = "x.txt"}])");
  auto run = start();
  const auto summary = run.finish();
  BOOST_TEST(summary.at("task") == "next-token");
  BOOST_TEST(summary.at("by_node").size() == 2U);
  BOOST_TEST(summary.at("accuracy") == 1);
  const auto profile =
      json::parse(output_of({program(), "profile", run.out() / "model.onnx", "--json"}));
  BOOST_TEST(profile.at("parameters") == summary.at("parameters"));
}

BOOST_AUTO_TEST_CASE(every_worker_scores_the_final_model_though_few_are_sampled) {
  job = folder.write("few.toml", R"(
    model = {source = "mlp", hidden = [16]}
    strategy = {name = "fedavg", period = 2, sample = 0.25}
    stop = {steps = 10, evaluate_every = 2}
    node = [{count = 4, launch = "inline", data = "data"}])");
  auto run = start();
  BOOST_TEST(run.finish().at("by_node").size() == 4U);
  BOOST_TEST(run.events("evaluation").at(0).at("by_node").size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_node_without_data_is_never_handed_the_default_beside_one_that_has_some) {
  job = folder.write("bare.toml", R"(
    model = {source = "mlp", hidden = [16]}
    stop = {steps = 5}
    cluster = {workers = 2, launch = "join"})");
  auto run = start();
  auto bare = join(run.await_address());
  run.await_line("joined from");
  auto first = join(run.await_address(), {"--data", folder / "data"});
  BOOST_TEST(bare.wait() == 2);
  BOOST_TEST(contains(bare.errors(), "it has no data"));
  auto second = join(run.await_address(), {"--data", folder / "data"});
  BOOST_TEST(run.finish().at("parameters") == parameters);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
