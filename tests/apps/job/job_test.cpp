#include <boost/test/unit_test.hpp>

#include <fstream>
#include <sstream>

#include "apps/job/quantity.hpp"
#include "apps/job/schema.hpp"
#include "apps/job/training_keys.hpp"
#include "core/error.hpp"
#include "tests/support/scratch_folder.hpp"

namespace covey {
namespace {

void check_refusal(const std::vector<std::string>& settings, std::string_view expected) {
  std::string reason = "accepted";
  try {
    read_training_job("", settings);
  } catch (const input_error& error) {
    reason = error.what();
  }
  BOOST_TEST(reason.find(expected) != std::string::npos, reason);
}

}  // namespace

BOOST_AUTO_TEST_CASE(rates_and_times_need_their_units) {
  for (const auto* text : {"20Mbit", "20 mbit/s", "20Mbps", "0.02Gbit", "20000kbit", "2.5MB/s"}) {
    BOOST_TEST(parse_bytes_per_second(text).value_or(0) == 2.5e6,
               boost::test_tools::tolerance(1e-12));
  }
  for (const auto* text : {"20", "20M", "20MB", "-2Mbit", "0Mbit", "infMbit", "2,5Mbit", ""}) {
    BOOST_TEST(!parse_bytes_per_second(text), text);
  }
  BOOST_TEST(parse_latency("250 us").value_or(seconds()).count() == 250e-6,
             boost::test_tools::tolerance(1e-12));
  for (const auto* text : {"5", "5m", "-1ms", "5s"}) BOOST_TEST(!parse_latency(text), text);
}

BOOST_AUTO_TEST_CASE(a_key_in_the_wrong_table_is_pointed_to_the_right_one) {
  check_refusal({"steps=5"}, "did you mean \"stop.steps\"?");
  check_refusal({"stop.seed=5"}, "belongs at the top");
}

BOOST_AUTO_TEST_CASE(keys_that_contradict_each_other_are_refused) {
  check_refusal({"strategy.lag=2", "strategy.state_batch=4"}, "at most strategy.lag + 1");
  check_refusal({"node=[{name='a'}, {name='a'}]"}, "\"a\" is taken");
  check_refusal({"node=[{count=2}]", "cluster.workers=3"}, "disagrees with the 2");
  check_refusal({"link=[{from='worker-1', to='worker-2', latency='1ms'}]"}, "is a worker too");
  check_refusal({"link=[{from='shed', to='coordinator', latency='1ms'}]"}, "\"shed\" is no node");
  check_refusal({"version=2"}, "reads jobs of version 1");
}

BOOST_AUTO_TEST_CASE(a_key_without_effect_earns_a_warning) {
  const auto warnings = read_training_job("", {"data.alpha=0.1"}).warnings;
  BOOST_TEST_REQUIRE(warnings.size() == 1U);
  BOOST_TEST(warnings[0] ==
             "--set data.alpha=0.1: data.alpha has no effect without split = \"dirichlet\"");
}

BOOST_AUTO_TEST_CASE(the_precision_is_fp32_unless_a_native_job_asks_for_bf16) {
  const auto precision = [](const std::vector<std::string>& settings) {
    return read_training_job("", settings).job.model.request.precision;
  };
  BOOST_TEST((precision({}) == precision_kind::fp32));
  BOOST_TEST((precision({"model.precision=bf16"}) == precision_kind::bf16));
  check_refusal({"model.precision=fp16"}, "one of fp32, bf16");
  const auto script = read_training_job(
      "", {"model.source=script", "model.precision=bf16", "node=[{launch='join'}]"});
  BOOST_TEST_REQUIRE(script.warnings.size() == 1U);
  BOOST_TEST(script.warnings[0].find("model.precision has no effect") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(the_resolved_job_reads_back_unchanged_and_without_warnings) {
  const testing::scratch_folder folder;
  const auto first =
      read_training_job("", {"optimizer.rate=0.1234567890123", "data.alpha=2", "strategy.servers=2",
                             "strategy.compress=adacomp", "node=[{name='a = 1.5', count=2}]"});
  const auto second = read_training_job(folder.write("job.toml", first.resolved), {});
  BOOST_TEST(second.resolved == first.resolved);
  BOOST_TEST(second.job.settings.optimizer.rate == 0.1234567890123);
  BOOST_TEST(second.warnings.empty());
  BOOST_TEST(first.resolved.find("beta1 = 0.9\n") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_path_in_a_job_file_is_relative_to_that_file) {
  const testing::scratch_folder folder;
  const auto file = folder.write("jobs/job.toml", "data.source = '../digits'");
  BOOST_TEST(read_training_job(file, {}).job.data.source == (folder / "digits").string());
}

BOOST_AUTO_TEST_CASE(the_job_reference_names_every_key) {
  std::stringstream page;
  page << std::ifstream(COVEY_SOURCE_DIR "/docs/jobs.md").rdbuf();
  const auto text = page.str();
  for (const auto& [table, keys] : job_keys()) {
    const auto heading = std::min(text.find(fmt::format("## `[{}]`", table)),
                                  text.find(fmt::format("## `[[{}]]`", table)));
    const auto start = table.empty() ? 0 : heading;
    BOOST_TEST_REQUIRE(start != std::string::npos, table);
    const auto part = text.substr(start, text.find("\n## ", start) - start);
    for (const auto key : keys) {
      if (table.empty() && job_keys().contains(key)) continue;
      BOOST_TEST(part.find(fmt::format("`{}`", key)) != std::string::npos, table << '.' << key);
    }
  }
}

}  // namespace covey
