#include <onnx/onnx_pb.h>

#include <cmath>
#include <cstring>
#include <list>
#include <sstream>

#include "tests/end_to_end/trial.hpp"

namespace covey::testing {
namespace {

std::vector<float> weights_of(training& run) {
  run.finish();
  onnx::ModelProto model;
  BOOST_TEST_REQUIRE(model.ParseFromString(read_file(run.out() / "model.onnx")));
  std::string bytes;
  for (const auto& tensor : model.graph().initializer()) bytes += tensor.raw_data();
  std::vector<float> weights(trial::parameters);
  BOOST_TEST_REQUIRE(bytes.size() == weights.size() * sizeof(float));
  std::memcpy(weights.data(), bytes.data(), bytes.size());
  return weights;
}

float largest_difference(const std::vector<float>& a, const std::vector<float>& b) {
  float largest = 0;
  for (std::size_t at = 0; at < a.size(); ++at) {
    largest = std::max(largest, std::abs(a[at] - b[at]));
  }
  return largest;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(results, trial)

BOOST_AUTO_TEST_CASE(the_exported_lenet5_scores_the_reported_accuracy_in_onnx_runtime) {
  job = COVEY_SOURCE_DIR "/apps/jobs/demo.toml";
  // Workers train on past the model that meets the target, so exporting a later one would show.
  auto run = start({"cluster.workers=2", "cluster.launch=inline", "stop.accuracy=0.65",
                    "stop.evaluate_every=100", "strategy.max_round=50"});
  const auto summary = run.finish();
  const auto peer =
      json::parse(output_of({python(), COVEY_SOURCE_DIR "/tests/end_to_end/score_onnx.py",
                             run.out() / "model.onnx", "/usr/share/datasets/fashion-mnist"}));
  BOOST_TEST_MESSAGE("covey: " << summary.at("accuracy") << ", ONNX Runtime: " << peer);
  BOOST_TEST(summary.at("parameters") == 61'706);
  BOOST_TEST(peer.at("accuracy") >= 0.6498);
  // Rounding may tip a near tie, in two images of the 10,000.
  BOOST_TEST(std::abs(double(peer.at("accuracy")) - double(summary.at("accuracy"))) < 2.5e-4);
  BOOST_TEST(std::abs(double(peer.at("loss")) - double(summary.at("loss"))) < 1e-5);
}

BOOST_AUTO_TEST_CASE(sync_over_four_workers_equals_one_worker_with_four_times_the_batch) {
  for (const std::string optimizer : {"sgd", "nesterov", "adam"}) {
    BOOST_TEST_INFO_SCOPE(optimizer);
    const words sync{"strategy.name=sync", "optimizer.name=" + optimizer, "stop.steps=25"};
    auto four = start(sync + words{"cluster.workers=4", "data.batch=8"});
    auto one = start(sync + words{"cluster.workers=1", "data.batch=32"});
    auto other_batch = start(sync + words{"cluster.workers=1", "data.batch=8"});
    const auto expected = weights_of(one);
    const auto difference = largest_difference(weights_of(four), expected);
    BOOST_TEST_MESSAGE(optimizer << ": weights differ by " << difference);
    BOOST_TEST(difference < 2e-5F);
    BOOST_TEST(largest_difference(weights_of(other_batch), expected) > 1e-3F);
  }
}

BOOST_AUTO_TEST_CASE(the_job_in_the_run_folder_reproduces_the_run) {
  auto first = start({"seed=7", "optimizer.name=adamw", "optimizer.schedule=cosine",
                      "optimizer.rate=0.0123456789", "data.split=dirichlet", "strategy.lag=2",
                      "strategy.monitor=sketch", "strategy.servers=2"});
  const std::string hash = first.finish().at("model_sha256");
  job = first.out() / "job.toml";
  BOOST_TEST(model_hash() == hash);
  BOOST_TEST(model_hash({"seed=8"}) != hash);
}

BOOST_AUTO_TEST_CASE(the_printed_summary_is_the_stored_one_and_has_every_promised_key) {
  auto run = start();
  const auto summary = run.finish();
  BOOST_TEST(summary == json::parse(read_file(run.out() / "summary.json")));
  for (const auto* key :
       {"accuracy", "reached", "steps", "syncs", "theta", "lag", "workers", "parameters", "bytes",
        "seconds", "step_ms", "predicted_step_ms", "emulated", "model_sha256"}) {
    BOOST_TEST(summary.contains(key), key);
  }
}

BOOST_AUTO_TEST_CASE(every_example_job_runs) {
  int examples = 0;
  for (const auto& entry : std::filesystem::directory_iterator(COVEY_SOURCE_DIR "/apps/jobs")) {
    // Other suites run the inference jobs, and the one that needs a user's files.
    if (entry.path().extension() != ".toml" || entry.path().stem() == "fine-tune" ||
        read_file(entry).find("[infer]") != std::string::npos)
      continue;
    BOOST_TEST_INFO_SCOPE(entry.path());
    job = entry.path();
    auto run = start({"stop.steps=3", "cluster.listen=127.0.0.1:0"});
    std::list<process> nodes;
    wait_until("the example to end", [&] {
      constexpr std::string_view invitation = "Waiting for: covey ";
      std::istringstream lines(run.errors());
      std::size_t invited = 0;
      for (std::string line; std::getline(lines, line) && !lines.eof();) {
        if (!line.starts_with(invitation) || ++invited <= nodes.size()) continue;
        // The paths in an example are those of other machines.
        words command{program()};
        std::istringstream rest(line.substr(invitation.size()) + " --data fashion-mnist");
        for (std::string word; rest >> word;) command.push_back(word);
        nodes.emplace_back(command);
      }
      return run.ended();
    });
    BOOST_TEST(run.finish().at("steps") == 3);
    for (auto& node : nodes) BOOST_TEST(node.wait() == 0, node.errors());
    ++examples;
  }
  BOOST_TEST(examples > 0);
}

// The address sanitizer reserves terabytes of address space, which the emulator cannot give.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
BOOST_AUTO_TEST_CASE(a_cpu_without_avx_trains_lenet5_to_the_same_loss) {
  write_stripes(folder / "large", "train", 32, 0, 3, 28);
  job = folder.write("lenet5.toml", R"(
    data = {source = "large", batch = 8}
    stop = {steps = 3}
    cluster = {workers = 2, launch = "inline"})");
  const double native = train().at("loss");
  const double emulated = start({}, {"qemu-x86_64", "-cpu", "Nehalem"}).finish().at("loss");
  BOOST_TEST(emulated == native, boost::test_tools::tolerance(1e-3));
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
