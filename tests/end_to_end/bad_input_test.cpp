#include <algorithm>

#include "tests/end_to_end/trial.hpp"

namespace covey::testing {
namespace {

/// One line also shows that no node started, since a run announces itself before they do.
void check_refusal(process& command, const words& parts) {
  BOOST_TEST(command.wait() == 2);
  const auto said = command.errors();
  BOOST_TEST((said.starts_with("error: ") && std::ranges::count(said, '\n') == 1), said);
  BOOST_TEST(command.output().empty());
  for (const auto& part : parts) BOOST_TEST(contains(said, part));
}

void check_refusal(training&& run, const words& parts) {
  check_refusal(run, parts);
  BOOST_TEST(!std::filesystem::exists(run.out()));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(bad_input, trial)

BOOST_AUTO_TEST_CASE(an_unknown_key_is_refused_with_its_line_and_the_nearest_name) {
  job = folder.write("typo.toml", "seed = 1\n\n[strategy]\nthetta = 3\n");
  check_refusal(start(), {"typo.toml:4:", "\"strategy.thetta\"", "did you mean \"theta\"?"});
}

BOOST_AUTO_TEST_CASE(an_unknown_key_on_the_command_line_is_refused_with_the_nearest_name) {
  check_refusal(start({"stop.step=5"}), {"--set stop.step=5", "did you mean \"steps\"?"});
}

BOOST_AUTO_TEST_CASE(a_wrong_type_is_refused_with_its_line_and_value) {
  job = folder.write("type.toml", "[data]\nbatch = \"many\"\n");
  check_refusal(start(), {"type.toml:2:", "data.batch", "whole number", "\"many\""});
}

BOOST_AUTO_TEST_CASE(a_value_out_of_range_is_refused_by_its_key) {
  for (const std::string setting :
       {"stop.accuracy=88", "cluster.workers=0", "data.batch=1.5", "optimizer.rate=-1",
        "optimizer.rate=nan", "strategy.name=gossip", "network.bandwidth=20", "strategy.lag=-1"}) {
    check_refusal(start({setting}), {setting.substr(0, setting.find('=')) + " must be"});
  }
}

BOOST_AUTO_TEST_CASE(broken_toml_is_refused_with_its_line) {
  job = folder.write("broken.toml", "seed = 1\n[model\n");
  check_refusal(start(), {"broken.toml:2:"});
}

BOOST_AUTO_TEST_CASE(a_missing_job_file_is_refused_by_name) {
  job = folder / "absent.toml";
  check_refusal(start(), {job});
}

BOOST_AUTO_TEST_CASE(missing_data_is_refused_by_name) {
  const std::string absent = folder / "absent";
  check_refusal(start({"data.source=" + absent}), {absent});
  check_refusal(start({"node=[{data='" + absent + "', count=3}]"}), {absent});
  auto node = join("127.0.0.1:0", {"--data", absent});
  check_refusal(node, {absent});
}

BOOST_AUTO_TEST_CASE(truncated_data_is_refused_by_name) {
  const auto images = folder / "data/train-images-idx3-ubyte";
  std::filesystem::resize_file(images, std::filesystem::file_size(images) - 1);
  check_refusal(start({"cluster.launch=process"}), {images});
}

BOOST_AUTO_TEST_CASE(a_folder_that_holds_another_run_is_refused_and_left_untouched) {
  auto first = start();
  first.finish();
  const auto contents = [&] {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(first.out())) {
      if (entry.is_regular_file()) files[entry.path()] = read_file(entry.path());
    }
    return files;
  };
  const auto before = contents();
  training second({program(), "train", job, "--set", "seed=1"}, first.out());
  check_refusal(second, {first.out(), "another run"});
  BOOST_TEST((contents() == before));
}

BOOST_AUTO_TEST_CASE(an_unknown_option_is_refused_by_name) {
  process command({program(), "train", "--workers=3"});
  check_refusal(command, {"--workers"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
