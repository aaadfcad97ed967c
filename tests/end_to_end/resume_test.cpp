#include <algorithm>
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "tests/end_to_end/trial.hpp"
#include "tests/support/private_network.hpp"

namespace covey::testing {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> checkpoints_in(const fs::path& out) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(out / "checkpoints")) {
    if (entry.path().extension() == ".checkpoint") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

int step_of(const fs::path& checkpoint) { return std::stoi(checkpoint.stem().string().substr(5)); }

struct resuming : trial {
  /// Kills a run that does little else than take checkpoints, and returns its folder.
  fs::path kill_under_way(const words& job_settings = {}) {
    settings = words{"checkpoint.every=7", "stop.evaluate_every=20", "strategy.max_round=9",
                     "strategy.period=4"} +
               job_settings;
    auto run = start(settings + words{"stop.steps=1000000000"});
    wait_until("checkpoints", [&] { return run.ended() || run.events("checkpoint").size() > 2; });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 20'000));
    kill(run.id(), SIGKILL);
    BOOST_TEST_REQUIRE(run.wait() == -SIGKILL, run.errors());
    end_after(step_of(checkpoints_in(run.out()).back()));
    return run.out();
  }

  void end_after(int step) { last_step = "stop.steps=" + std::to_string(step + 50); }

  training resume(const fs::path& out, const words& more = {}) {
    return {words{program(), "train", "--resume", "--set", last_step} + more, out};
  }

  std::string unbroken_hash() { return model_hash(settings + words{last_step}); }

  std::mt19937 random{1};
  words settings;
  std::string last_step = "stop.steps=60";
};

std::vector<int> steps_of(const std::vector<json>& events) {
  std::vector<int> steps(events.size());
  std::ranges::transform(events, steps.begin(), [](auto& event) { return int{event.at("step")}; });
  return steps;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(resumes, resuming)

BOOST_AUTO_TEST_CASE(a_killed_run_resumes_to_the_model_and_the_log_of_an_unbroken_one) {
  for (const auto& variant : std::vector<words>{
           {"strategy.theta=0.01", "cluster.launch=process"},
           {"strategy.theta=0.01", "strategy.lag=2", "strategy.compress=adacomp"},
           {"strategy.theta=0.01", "strategy.monitor=sketch", "strategy.servers=2"},
           {"strategy.name=sync"},
           {"strategy.name=sync", "strategy.compress=adacomp", "strategy.servers=3"},
           {"strategy.name=fedavg", "strategy.compress=dryden", "strategy.compress_download=none"},
           {"strategy.name=fedavgm", "optimizer.name=nesterov", "optimizer.schedule=step",
            "optimizer.decay_every=30", "optimizer.decay_factor=0.99"},
           {"strategy.name=fedadam", "strategy.sample=0.6", "strategy.compress=ternary"}}) {
    BOOST_TEST_INFO_SCOPE(variant.front() << ' ' << variant.back());
    auto resumed = resume(kill_under_way(variant));
    auto unbroken = start(settings + words{last_step});
    const auto summary = resumed.finish();
    const auto expected = unbroken.finish();
    BOOST_TEST(resumed.events("resume").at(0).at("step") > 0);
    BOOST_TEST(summary.at("model_sha256") == expected.at("model_sha256"));
    BOOST_TEST(summary.at("bytes").at("up") == expected.at("bytes").at("up"));
    for (const auto* kind : {"sync", "evaluation"}) {
      BOOST_TEST((steps_of(resumed.events(kind)) == steps_of(unbroken.events(kind))), kind);
    }
    BOOST_TEST(checkpoints_in(resumed.out()).size() == 2U);
    const fs::directory_iterator states(resumed.out() / "checkpoints" / "workers");
    BOOST_TEST(std::distance(states, {}) == 2 * 3);
  }
}

BOOST_AUTO_TEST_CASE(ctrl_c_in_the_middle_of_a_round_loses_nothing_that_was_committed) {
  settings = {"strategy.max_round=30", "strategy.compress=adacomp", "checkpoint.every=1000000000"};
  auto run = start(settings + words{"stop.steps=1000000000"});
  run.await_evaluation();
  kill(run.id(), SIGINT);
  const int step = run.finish(128 + SIGINT).at("steps");
  end_after(step);
  auto resumed = resume(run.out());
  BOOST_TEST(resumed.finish().at("model_sha256") == unbroken_hash());
  BOOST_TEST(resumed.events("resume").at(0).at("step") == step);
}

BOOST_AUTO_TEST_CASE(a_finished_run_resumes_to_the_same_result) {
  for (const words& target : {words{}, words{"stop.accuracy=0.9", "stop.evaluate_every=1"}}) {
    auto run = start(target + words{"strategy.max_round=2"});
    const auto first = run.finish();
    const auto second = resume(run.out()).finish();
    for (const auto* field : {"model_sha256", "steps", "reached", "accuracy"}) {
      BOOST_TEST(second.at(field) == first.at(field), field);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_newest_checkpoint_falls_back_to_the_one_before) {
  const auto out = kill_under_way();
  const auto files = checkpoints_in(out);
  std::fstream(files.back()).seekp(1000) << "damage";
  auto resumed = resume(out);
  BOOST_TEST(resumed.finish().at("model_sha256") == unbroken_hash());
  BOOST_TEST(contains(resumed.await_line("warning: "), files.back().string() + " is damaged"));
  BOOST_TEST(resumed.events("resume").at(0).at("step") == step_of(files.end()[-2]));
}

BOOST_AUTO_TEST_CASE(a_full_disk_loses_no_earlier_checkpoint,
                     *boost::unit_test::precondition(can_make_networks)) {
  const auto disk = folder / "disk";
  fs::create_directory(disk);
  process holder({"unshare", "--mount", "sh", "-ec",
                  "mount -t tmpfs -o size=1m none $0; echo ready >&2; exec sleep infinity", disk});
  holder.await_line("ready");
  const auto view = fs::path("/proc") / std::to_string(holder.id()) / "root" / disk.relative_path();
  settings = {"strategy.name=sync", "checkpoint.every=20", "stop.evaluate_every=1000000000"};
  words command{program(), "train", job, "--set", "stop.steps=1000000000"};
  for (const auto& setting : settings) command.insert(command.end(), {"--set", setting});
  training run(command, view / "run");
  wait_until("a checkpoint", [&] { return run.ended() || !run.events("checkpoint").empty(); });
  wait_until("the disk to be full", [&] {
    std::ofstream(view / "ballast", std::ios::app) << std::string(1 << 20, 'x');
    return bool(contains(run.errors(), "No space left on device"));
  });
  kill(run.id(), SIGKILL);
  run.wait();
  fs::remove(view / "ballast");
  end_after(step_of(checkpoints_in(run.out()).back()));
  auto resumed = resume(run.out());
  BOOST_TEST(resumed.finish().at("model_sha256") == unbroken_hash());
  BOOST_TEST(!contains(resumed.errors(), "damaged"));
}

BOOST_AUTO_TEST_CASE(another_model_is_refused_and_the_folder_left_alone) {
  auto run = start();
  run.finish();
  const auto stored_job = read_file(run.out() / "job.toml");
  auto resumed = resume(run.out(), {"--set", "model.hidden=[17]"});
  BOOST_TEST(resumed.wait() == 2);
  BOOST_TEST(contains(resumed.errors(), "its model is mlp (1108 parameters"));
  BOOST_TEST(read_file(run.out() / "job.toml") == stored_job);
}

BOOST_AUTO_TEST_CASE(without_a_checkpoint_it_starts_from_the_start) {
  BOOST_TEST(resume(folder / "new", {job}).finish().at("model_sha256") == model_hash());
}

BOOST_AUTO_TEST_CASE(a_run_that_is_still_going_cannot_be_resumed) {
  auto run = start({"cluster.launch=join"});
  run.await_address();
  auto second = resume(run.out());
  BOOST_TEST(second.wait() == 2);
  BOOST_TEST(contains(second.errors(), "still going"));
}

BOOST_AUTO_TEST_CASE(workers_that_lost_their_disks_join_as_new_ones) {
  const auto out = kill_under_way();
  fs::remove_all(out / "checkpoints" / "workers");
  auto resumed = resume(out);
  const auto summary = resumed.finish();
  BOOST_TEST(contains(resumed.errors(), "\"worker-2\" has lost its state"));
  BOOST_TEST(summary.at("joined").size() == 3U);
  BOOST_TEST(summary.at("accuracy") > 0.95);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
