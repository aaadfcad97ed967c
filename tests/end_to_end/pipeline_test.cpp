#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>
#include <map>
#include <set>

#include "tests/end_to_end/watching.hpp"

namespace covey::testing {
namespace {

namespace fs = std::filesystem;

const fs::path& case_folder() {
  static const scratch_folder folder;
  if (fs::is_empty(folder.path())) {
    output_of(
        {python(), COVEY_SOURCE_DIR "/tests/end_to_end/write_pipeline_case.py", folder.path()});
  }
  return folder.path();
}

std::vector<float> floats_in(const fs::path& npy) {
  const auto bytes = read_file(npy);
  const auto data = std::string_view(bytes).substr(bytes.find('\n', 10) + 1);
  std::vector<float> values(data.size() / sizeof(float));
  std::memcpy(values.data(), data.data(), values.size() * sizeof(float));
  return values;
}

struct inference : trial {
  words command(const std::string& verb, const words& settings) const {
    words line{"env",     "-C", case_folder(), "XDG_CACHE_HOME=" + folder.path().string(),
               program(), verb};
    const words usual{"model.source=model.onnx", "infer.input=items.npy", "cluster.timeout=2"};
    for (const auto& setting : usual + settings) line.insert(line.end(), {"--set", setting});
    return line;
  }

  training infer(const words& settings) {
    return {command("infer", settings), folder / ("out-" + std::to_string(++runs))};
  }

  static void check_answers(const training& run, std::size_t passes = 1) {
    for (const auto* name : {"y.npy", "deep_features.npy"}) {
      const auto expected = floats_in(case_folder() / name);
      const auto actual = floats_in(run.out() / name);
      BOOST_TEST_REQUIRE(actual.size() == passes * expected.size(), name);
      std::size_t wrong = 0;
      for (std::size_t at = 0; at < actual.size(); ++at) {
        if (!(std::abs(actual[at] - expected[at % expected.size()]) < 1e-4)) ++wrong;
      }
      BOOST_TEST(wrong == 0U, name);
    }
  }

  json run_and_check(const words& settings) {
    BOOST_TEST_INFO_SCOPE(json(settings));
    auto run = infer(settings);
    auto summary = run.finish();
    check_answers(run);
    return summary;
  }

  /// Runs a job, and sums the tensor bytes in its trace by receiving node and by "from SENDER".
  json traced_tensor_bytes(const words& settings) {
    training run(command("infer", settings) + words{"--trace", folder / "trace.json"},
                 folder / "out");
    run.finish();
    check_answers(run);
    const auto events = json::parse(read_file(folder / "trace.json")).at("traceEvents");
    std::map<json, std::string> nodes;
    std::map<json, std::string> tracks;
    std::map<std::string, std::map<std::string, std::uint64_t>> bytes;
    for (const auto& event : events) {
      const auto& name = event.at("name");
      const auto& args = event.at("args");
      if (name == "process_name") nodes[event.at("pid")] = args.at("name");
      if (name == "thread_name") tracks[event.at("tid")] = args.at("name");
      if (name != "tensor") continue;
      bytes[nodes.at(event.at("pid"))][tracks.at(event.at("tid"))] +=
          args.at("bytes").get<std::uint64_t>();
    }
    return bytes;
  }

  void check_refusal(const words& settings, std::string_view cause) {
    auto run = infer(settings);
    BOOST_TEST(run.wait() == 2);
    BOOST_TEST(contains(run.errors(), cause));
  }

  int runs = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(pipelines, inference)

BOOST_AUTO_TEST_CASE(every_placement_gives_the_unsplit_models_answers_in_order) {
  BOOST_TEST(run_and_check({"cluster.workers=2"}).at("items") == 10);
  BOOST_TEST(run_and_check({"cluster.workers=3", "infer.placement=even"}).at("stages").size() ==
             3U);
  run_and_check({"cluster.workers=2", "infer.placement=replicate", "cluster.launch=inline"});
  run_and_check(
      {"cluster.workers=2", "infer.placement=[1,2,3,4,5,6,7]", "infer.source_node=worker-2"});
  const auto pinned = run_and_check({"node=[{name='a', pin=['7']}, {name='b', pin=['0']}]"});
  BOOST_TEST(pinned.at("stages").front().at("node") == "b");
  BOOST_TEST(pinned.at("stages").back().at("node") == "a");
}

BOOST_AUTO_TEST_CASE(a_fixed_batch_is_filled_and_its_padding_left_out) {
  BOOST_TEST(run_and_check({"cluster.workers=1", "model.source=fours.onnx"}).at("items") == 10);
}

BOOST_AUTO_TEST_CASE(nodes_that_cannot_reach_each_other_send_through_the_coordinator) {
  const auto bytes =
      traced_tensor_bytes({"node=[{count=2, listens=false}]", "infer.placement=[2]"});
  // Each of the ten items has a float32 [64, 8, 8] that crosses the cut.
  constexpr std::uint64_t crossing = 10 * 64 * 8 * 8 * sizeof(float);
  BOOST_TEST(bytes.at("coordinator").value("from worker-1", 0U) >= crossing, bytes);
  BOOST_TEST(bytes.at("worker-2").value("from coordinator", 0U) >= crossing, bytes);
  BOOST_TEST(!bytes.at("worker-2").contains("from worker-1"), bytes);
}

BOOST_AUTO_TEST_CASE(a_joined_source_reads_only_what_it_is_allowed_and_stays_for_the_next_job) {
  const auto certs = folder / "certs";
  output_of({program(), "certs", certs, "camera"});
  const words settings{"node=[{name='camera', launch='join'}, {name='desk'}]",
                       "infer.placement=[2]", "infer.source_node=camera",
                       "cluster.tls=" + certs.string()};
  auto refused = infer(settings + words{"infer.input=y.npy"});
  const auto address = refused.await_address();
  BOOST_TEST(contains(refused.errors(), " --allow y.npy"));
  const process camera({"env", "-C", case_folder(), "XDG_CACHE_HOME=" + folder.path().string(),
                        program(), "node", "--join", address, "--tls", certs / "camera", "--allow",
                        "items.npy", "--stay"});
  BOOST_TEST(refused.wait() == 2);
  BOOST_TEST(contains(refused.errors(), "its operator has not allowed"));
  run_and_check(settings + words{"cluster.listen=" + address});
}

BOOST_AUTO_TEST_CASE(a_second_run_takes_its_weights_from_the_cache) {
  const auto files = [&] {
    run_and_check({"cluster.workers=2", "infer.placement=[2]"});
    std::set<ino_t> inodes;
    for (const auto& entry : fs::directory_iterator(folder / "covey/stages-1")) {
      struct stat facts {};
      if (stat(entry.path().c_str(), &facts) == 0) inodes.insert(facts.st_ino);
    }
    return inodes;
  };
  const auto first = files();
  BOOST_TEST(first.size() >= 2U);
  BOOST_TEST(files() == first);
}

BOOST_AUTO_TEST_CASE(the_dashboard_the_metrics_and_the_trace_follow_a_pipeline) {
  training run(
      command("infer", {"node=[{count=3, slowdown=200}]", "infer.placement=even",
                        "infer.repeat=1000000", "cluster.http=127.0.0.1:0", "cluster.timeout=30"}) +
          words{"--trace", folder / "trace.json"},
      folder / "out");
  const auto url = run.await_line("The dashboard is at ");
  const auto address = inspection_address(run);
  wait_until("a stage", [&] {
    return contains(output_of({program(), "inspect", address}), "layers 0-");
  });
  wait_until("items flow", [&] {
    return actor_of(inspect(address), "coordinator", "pipeline").at("state") == "flowing";
  });
  const auto cluster = inspect(address);
  const auto victim = entry_of(cluster.at("nodes"), "name", "worker-2").at("pid").dump();
  const auto layers = browse({"dashboard", url, "worker-2", victim}).at("layers");
  BOOST_TEST((layers.size() == 8 && layers.at(1) == "<script>alert(1)</script>\"\n"), layers);
  BOOST_TEST(contains(checked_metrics(url), R"(covey_node_up{node="worker-2"} 0)"));

  kill(run.id(), SIGINT);
  BOOST_TEST(run.finish(128 + SIGINT).at("busy").at(0).at("compute") > 0);
  const auto events = json::parse(read_file(folder / "trace.json")).at("traceEvents");
  BOOST_TEST(entry_of(events, "name", "stage").at("dur") > 0);
  BOOST_TEST(entry_of(events, "name", "tensor").at("args").at("bytes") > 0);
}

BOOST_AUTO_TEST_CASE(no_result_is_lost_or_doubled_when_one_node_dies_and_another_freezes) {
  auto run = infer(
      {"node=[{count=3, slowdown=20}]", "infer.placement=even", "infer.repeat=50", "infer.top=1"});
  const auto results = [&] {
    return std::ranges::count(read_file(run.out() / "results.jsonl"), '\n');
  };
  wait_until("some results", [&] { return results() > 10 || run.ended(); });
  const auto nodes = run.children();
  BOOST_TEST_REQUIRE(nodes.size() == 3U);
  kill(nodes[0], SIGSTOP);
  kill(nodes[1], SIGKILL);
  BOOST_TEST(run.finish().at("left").size() == 2U);
  BOOST_TEST(results() == 500);
  check_answers(run, 50);
}

BOOST_AUTO_TEST_CASE(an_unreadable_picture_is_named_and_the_others_go_on) {
  fs::copy(case_folder() / "pictures", folder / "pictures");
  folder.write("pictures/0-torn.png", read_file(folder / "pictures/0.png").substr(0, 60));
  folder.write("pictures/5-torn.jpg", "no picture");
  auto run = infer({"cluster.workers=2", "infer.input=" + (folder / "pictures").string()});
  BOOST_TEST(run.finish().at("failed") == 2);
  BOOST_TEST(contains(run.errors(), "0-torn.png"));
  BOOST_TEST(contains(read_file(run.out() / "items.jsonl"), "5-torn.jpg"));
  check_answers(run);
}

BOOST_AUTO_TEST_CASE(bad_input_is_refused_with_its_cause) {
  check_refusal({"infer.input=narrow.npy"}, "float32 [N, 3, 8, 8]");
  check_refusal({"model.source=items.npy"}, "items.npy");
  check_refusal({"node=[{count=2, memory='20MB'}]"}, "MB more memory");
  check_refusal({"cluster.workers=1", "infer.placement=[8]"}, "the layers are 0 to 7");
}

BOOST_AUTO_TEST_CASE(check_plans_for_devices_that_are_only_described) {
  const auto plan =
      json::parse(output_of(command("check", {"node=[{count=2, launch='join', gflops=0.001}]",
                                              "infer.placement=pipeline"}) +
                            words{"--json"}));
  // The middle convolution has 2 * 64 * 64 * 9 * 64 FLOPs, and gets a node to itself.
  BOOST_TEST(plan.at("predicted_throughput").get<double>() == 1e6 / 4'718'592,
             boost::test_tools::tolerance(0.01));
}

BOOST_AUTO_TEST_CASE(the_stock_client_gets_right_answers_from_a_served_pipeline) {
  process server(
      command("serve", {"cluster.workers=2", "infer.placement=[3]", "serve.listen=127.0.0.1:0"}));
  const auto address = server.await_line("Serving \"model\" at http://");
  BOOST_TEST(
      contains(output_of({python(), fs::path(COVEY_SOURCE_DIR) / "tests/apps/serve/stock_client.py",
                          address, "model", case_folder() / "model.onnx"}),
               "96 answers agree"));
  kill(server.id(), SIGINT);
  BOOST_TEST(server.wait() == 0);
}

BOOST_AUTO_TEST_CASE(the_example_pipeline_runs_a_model_that_was_just_trained) {
  auto trained = start({"data.source=fashion-mnist", "stop.steps=1"});
  trained.finish();
  training run({"env", "XDG_CACHE_HOME=" + folder.path().string(), program(), "infer",
                fs::path(COVEY_SOURCE_DIR) / "apps/jobs/pipeline.toml", "--set",
                "model.source=" + trained.out().string()},
               folder / "example");
  BOOST_TEST(run.finish().at("items") == 10'000);
  BOOST_TEST(floats_in(run.out() / "logits.npy").size() == 100'000U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
