#include "tests/end_to_end/watching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <csignal>

namespace covey::testing {
namespace {

words without_end() { return {"stop.steps=1000000000", "cluster.launch=process"}; }

void check_close(double seen, double expected, double share) {
  BOOST_TEST(std::abs(seen - expected) <= share * expected, seen << " against " << expected);
}

/// The microseconds in which one worker both computed and transferred.
double overlap_in(const json& trace) {
  double overlap = 0;
  std::vector<json> compute;
  std::vector<json> transfers;
  for (const auto& event : trace.at("traceEvents")) {
    const auto name = event.at("name").get<std::string>();
    if (name == "forward" || name == "backward") compute.push_back(event);
    if (name == "pull" || name == "push") transfers.push_back(event);
  }
  BOOST_TEST((compute.size() >= 2 * 2 * 12 && transfers.size() >= 2 * 2 * 11));
  const auto begin = [](const json& span) { return span.at("ts").get<double>(); };
  const auto end = [&](const json& span) { return begin(span) + span.at("dur").get<double>(); };
  for (const auto& a : compute) {
    for (const auto& b : transfers) {
      if (a.at("pid") != b.at("pid")) continue;
      overlap += std::max(0.0, std::min(end(a), end(b)) - std::max(begin(a), begin(b)));
    }
  }
  return overlap;
}

/// What a terminal is sent.
std::string on_a_terminal(const std::string& environment, const std::string& command) {
  return output_of({"env", "-u", "NO_COLOR", "TERM=xterm", environment, "script", "--quiet",
                    "--return", "--command", command, "/dev/null"});
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(watching, trial)

BOOST_AUTO_TEST_CASE(inspection_passes_over_a_frozen_node_and_agrees_with_the_summary) {
  auto run = start(without_end() + words{"strategy.name=sync", "strategy.servers=2",
                                         "cluster.timeout=600", "stop.evaluate_every=1000000"});
  const auto address = inspection_address(run);
  wait_until("some rounds", [&] {
    return actor_of(inspect(address), "coordinator", "coordinator").at("step") > 300;
  });
  const int frozen = entry_of(inspect(address).at("nodes"), "name", "worker-2").at("pid");
  kill(frozen, SIGSTOP);
  json cluster;
  wait_until("the others' answers", [&] {
    cluster = inspect(address);
    return std::ranges::count(cluster.at("nodes"), "up", [](auto& n) { return n.at("status"); }) ==
               4 &&
           actor_of(cluster, "worker-1", "worker").at("state") == "waiting";
  });
  BOOST_TEST(entry_of(cluster.at("nodes"), "name", "worker-2").at("status") == "silent");
  BOOST_TEST(contains(output_of({program(), "inspect", address}), "worker-2  does not answer"));
  BOOST_TEST(actor_of(cluster, "worker-1", "scheduler").at("forward").is_array());
  BOOST_TEST(actor_of(cluster, "worker-1", "profiler").at("backward_ms") > 0);
  BOOST_TEST(actor_of(cluster, "server-1", "shard").at("bytes") > 0);
  BOOST_TEST(entry_of(cluster.at("links"), "from", "worker-1").at("round_trip_ms") > 0);

  kill(run.id(), SIGINT);
  run.await_line("Stopping");
  kill(frozen, SIGCONT);
  const auto bytes = run.finish(128 + SIGINT).at("bytes");
  for (const auto* kind : {"up", "down", "wire"}) {
    check_close(cluster.at("bytes").at(kind), bytes.at(kind), 0.02);
  }
}

BOOST_AUTO_TEST_CASE(inspection_needs_a_certificate_and_shows_who_is_awaited) {
  output_of({program(), "certs", folder / "certs", "shed"});
  auto run = start({"node=[{name='shed', launch='join'}]", "cluster.workers=1",
                    "cluster.tls=" + (folder / "certs").string()});
  const auto address = inspection_address(run);
  process stranger({program(), "inspect", address});
  BOOST_TEST(stranger.wait() == 2);
  BOOST_TEST(contains(stranger.errors(), "it requires TLS"));
  const auto cluster = inspect(address, {"--tls", folder / "certs/shed"});
  BOOST_TEST(entry_of(cluster.at("nodes"), "name", "shed").at("status") == "awaited");
  BOOST_TEST(actor_of(cluster, "coordinator", "coordinator").at("waits_for") == "shed");
}

BOOST_AUTO_TEST_CASE(the_dashboard_follows_a_training_and_shows_any_name_as_text) {
  const words with_token{"env", "COVEY_TOKEN=sesame"};
  auto run = start(
      without_end() + words{"node=[{name='shed'}, {name='gate'}, {name=" + hostile_toml() + "}]",
                            "cluster.http=127.0.0.1:0", "strategy.max_round=20",
                            "network.latency=2ms", "strategy.lag=0"},
      with_token);
  const auto url = run.await_line("The dashboard is at ");
  const auto address = inspection_address(run);
  run.await_evaluation();
  const auto metrics = checked_metrics(url, "sesame");
  BOOST_TEST(contains(metrics, "\ncovey_accuracy_ratio "));
  BOOST_TEST(contains(
      metrics, R"(covey_node_up{node="<script>alert(1)</script>\"'\\\\x0a\\x1b[31m\\xc2\\x9b"})"));
  BOOST_CHECK_THROW(checked_metrics(url, "guess"), std::runtime_error);
  const auto tree = output_of({program(), "inspect", address});
  BOOST_TEST(contains(tree, R"(<script>alert(1)</script>"'\\x0a\x1b[31m\xc2\x9b  pid)"));

  const auto victim = entry_of(inspect(address).at("nodes"), "name", "gate").at("pid").dump();
  const auto page = browse({"dashboard", url, "gate", victim}, with_token);
  BOOST_TEST(page.at("nodes").back() == hostile_name);
  kill(run.id(), SIGINT);
  run.finish(128 + SIGINT);
  for (const auto& text : {metrics, tree, run.errors()}) BOOST_TEST(!contains(text, "\x1b"));
}

BOOST_AUTO_TEST_CASE(a_trace_shows_transfers_beside_compute_unless_the_schedule_is_sequential) {
  const auto trace_of = [&](const std::string& schedule) {
    const auto file = folder / (schedule + ".json");
    output_of({program(),
               "train",
               job,
               "--trace",
               file,
               "--out",
               folder / schedule,
               "--set",
               "strategy={name='sync', schedule='" + schedule + "'}",
               "--set",
               "model.hidden=[128, 128, 128]",
               "--set",
               "data.batch=128",
               "--set",
               "stop.steps=12",
               "--set",
               "network.bandwidth=100Mbit",
               "--set",
               "cluster.launch=process",
               "--set",
               "cluster.workers=2",
               "--set",
               "node=[{count=2, slowdown=30}]"});
    return json::parse(read_file(file));
  };
  BOOST_TEST(overlap_in(trace_of("dynacomm")) > 0);
  BOOST_TEST(overlap_in(trace_of("sequential")) == 0);
}

BOOST_AUTO_TEST_CASE(tensorboard_reads_the_accuracy_curve_of_a_resumed_run) {
  auto run = start({"stop.evaluate_every=10", "strategy.max_round=10"});
  run.finish();
  output_of({program(), "train", "--resume", "--out", run.out(), "--set", "stop.steps=90"});
  const auto curve = json::parse(
      output_of({python(), COVEY_SOURCE_DIR "/tests/end_to_end/read_curve.py", run.out()}));
  const auto scores = run.events("evaluation");
  BOOST_TEST_REQUIRE((scores.size() >= 6 && curve.size() == scores.size()));
  for (std::size_t at = 0; at < scores.size(); ++at) {
    BOOST_TEST(curve[at][0] == scores[at].at("step"));
    check_close(curve[at][1], scores[at].at("accuracy"), 1e-6);
  }
}

BOOST_AUTO_TEST_CASE(a_report_groups_seeds_and_counts_the_runs_that_missed) {
  const words usual{"stop.evaluate_every=2", "strategy.max_round=2", "cluster.workers=1"};
  std::vector<int> steps;
  for (const auto* seed : {"seed=0", "seed=1", "seed=2"}) {
    steps.push_back(train(usual + words{seed, "stop.accuracy=0.9"}).at("steps"));
  }
  std::ranges::sort(steps);
  train(usual +
        words{"stop.accuracy=0.9", "optimizer.rate=1e-9", "node=[{name=" + hostile_toml() + "}]"});
  train(usual + words{"stop.accuracy=0.9", "optimizer.rate=1e-9", "node=[{name='shed'}]"});
  output_of({program(), "report", folder.path(), "--out", folder / "runs.html"});
  const auto table = read_file(folder / "runs.csv");
  BOOST_TEST(contains(
      table, fmt::format("\"accuracy 0.9\",3,0,false,{},{},{},", steps[1], steps[0], steps[2])));
  BOOST_TEST(contains(table, "\"accuracy 0.9\",1,1,false,,,,"));
  const auto rows = browse({"report", folder / "runs.html"}).at("rows");
  BOOST_TEST_REQUIRE(rows.size() == 3U);
  BOOST_TEST(contains(rows[1][0].get<std::string>(), "name = <script>alert(1)</script>\"'"));

  folder.write("run-1/metrics.jsonl", "{\"event\": \"start\"}\n{\"event\": \"eval");
  process damaged({program(), "report", folder / "run-1", "--out", folder / "runs.html"});
  BOOST_TEST(damaged.wait() == 2);
  BOOST_TEST(contains(damaged.errors(), "metrics.jsonl:2 is damaged"));
}

BOOST_AUTO_TEST_CASE(a_run_ends_by_naming_what_held_it_back) {
  const words for_a_while{"stop.seconds=2.5", "stop.steps=1000000000", "strategy.name=sync"};
  auto slow_device = start(for_a_while + words{"node=[{count=2}, {name='shed', slowdown=1000}]",
                                               "data.batch=256", "model.hidden=[256]"});
  auto slow_links = start(for_a_while + words{"network.bandwidth=1Mbit"});
  BOOST_TEST(slow_device.finish().at("time").at("waiting_for").at(0).at("node") == "shed");
  BOOST_TEST(contains(slow_device.errors(), "Hint: \"shed\" computes slowest"));
  const auto summary = slow_links.finish();
  const auto& time = summary.at("time");
  check_close(time.value("compute", 0.0) + time.value("transfer", 0.0) + time.value("waiting", 0.0),
              summary.at("seconds"), 0.02);
  BOOST_TEST(contains(slow_links.errors(), "strategy.name = \"auto\" would"));
}

BOOST_AUTO_TEST_CASE(the_terminal_gets_a_bar_and_colour_unless_it_is_told_otherwise) {
  const auto command = fmt::format(
      "cd {} && {} train job.toml --set stop.seconds=0.5 "
      "--set stop.steps=1000000000 --set data.alpha=1",
      folder.path().string(), program());
  const auto coloured = on_a_terminal("A=1", command);
  BOOST_TEST((contains(coloured, "━") && contains(coloured, " s left")), coloured);
  BOOST_TEST(contains(coloured, "\x1b[33mwarning:"));
  const auto plain = on_a_terminal("NO_COLOR=1", command + " -v");
  BOOST_TEST((contains(plain, "━") && !contains(plain, "\x1b[0m")), plain);
  BOOST_TEST(contains(plain, R"({"event":"evaluation")"));
  const auto quiet = on_a_terminal("NO_COLOR=1", command + " -q");
  BOOST_TEST((quiet.starts_with("warning: ") && std::ranges::count(quiet, '\n') == 1), quiet);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
