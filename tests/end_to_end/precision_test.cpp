#include "tests/end_to_end/trial.hpp"

namespace covey::testing {

BOOST_FIXTURE_TEST_SUITE(precision, trial)

BOOST_AUTO_TEST_CASE(a_job_in_bf16_learns_and_repeats_with_other_bits_than_fp32) {
  auto run = start({"model.precision=bf16"});
  const auto summary = run.finish();
  BOOST_TEST(summary.at("accuracy") > 0.95);
  const std::string hash = summary.at("model_sha256");
  BOOST_TEST(hash == model_hash({"model.precision=bf16"}));
  const bool warned = contains(run.errors(), "trains in fp32");
  BOOST_TEST((hash == model_hash()) == warned);
}

BOOST_AUTO_TEST_CASE(a_worker_without_bf16_is_named_and_trains_in_fp32) {
  const words older{"env", "DNNL_MAX_CPU_ISA=AVX2"};
  auto run = start({"model.precision=bf16"}, older);
  const std::string hash = run.finish().at("model_sha256");
  BOOST_TEST(contains(run.errors(), R"(warning: worker "worker-2" trains in fp32)"));
  BOOST_TEST(hash == start({}, older).finish().at("model_sha256").get<std::string>());
}

BOOST_AUTO_TEST_CASE(a_pipeline_says_that_it_does_not_use_the_precision) {
  const std::string stored = COVEY_SOURCE_DIR "/tests/release/0.1.0";
  process pipeline({program(), "infer", "--set", "model.source=" + stored + "/runs/imported",
                    "--set", "model.precision=bf16", "--set",
                    "infer.input=" + stored + "/inputs/pictures", "--out", folder / "scores"});
  BOOST_TEST(pipeline.wait() == 0, pipeline.errors());
  BOOST_TEST(contains(pipeline.errors(), "model.precision has no effect without training"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey::testing
