#include "apps/job/resume.hpp"

#include <boost/test/unit_test.hpp>

#include "core/train/graph_manifest.hpp"

namespace covey {
namespace {

using overrides = std::vector<std::string>;

/// A checkpoint of an mlp whose second and third layers have one shape, with the second frozen.
struct saved_run {
  static job_request request_with(overrides more) {
    more.insert(more.begin(), {"model.source=mlp", "model.hidden=[3, 3, 3]",
                               R"(model.freeze=["dense2"])", "strategy.monitor=sketch"});
    return read_training_job("", more);
  }

  saved_run() {
    const auto request = request_with({});
    earlier = request.resolved;
    const auto model = fit_model(request.job.model, 0, state.terms);
    state.identity = request.job.checkpoints.identity;
    state.identity["model"] = describe(model);
    state.manifest = manifest_of(model.network());
  }

  /// Empty if a job with these overrides may resume it.
  std::string objection(const overrides& more = {}) const try {
    auto request = request_with(more);
    request.job.resumed = {"step-1.checkpoint", state};
    require_same_job(request.job, request.resolved, earlier);
    return "";
  } catch (const input_error& error) {
    const std::string text = error.what();
    return text.substr(text.find(": ") + 2, text.rfind(';') - text.find(": ") - 2);
  }

  void as_if_imported_otherwise() {
    auto& model = state.identity["model"];
    model = model.substr(0, model.find("structure")) + "structure 0123456789ab)";
  }

  run_checkpoint state{.terms = {{.shape = sample_shape{4, 1, 1}}, {}, 2}};
  std::string earlier;
};

constexpr auto third_layer_frozen = R"(model.freeze=["dense3"])";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(resuming, saved_run)

BOOST_AUTO_TEST_CASE(only_a_lasting_key_makes_another_job) {
  BOOST_TEST(objection({"optimizer.rate=0.5", "stop.steps=7"}) == "");
  BOOST_TEST(objection({"seed=2"}) == "its seed is 0, but this job's is 2");
}

BOOST_AUTO_TEST_CASE(a_lasting_key_that_the_checkpoint_predates_is_taken_from_its_job_file) {
  state.identity.erase("strategy.monitor");
  BOOST_TEST(objection() == "");
  BOOST_TEST(objection({"strategy.monitor=linear"}) ==
             "its strategy.monitor is 'sketch', but this job's is 'linear'");
  earlier = "seed = 0";  // Its release did not know the key at all.
  BOOST_TEST(objection() == "");
}

BOOST_AUTO_TEST_CASE(a_checkpoint_outlives_a_change_to_the_importer) {
  as_if_imported_otherwise();
  BOOST_TEST(objection() == "");
  BOOST_TEST(objection({third_layer_frozen}) ==
             R"(its model has "dense3.weight" [3, 3], not "dense2.weight" [3, 3])");
}

BOOST_AUTO_TEST_CASE(so_does_one_without_a_manifest) {
  state.manifest = {};
  as_if_imported_otherwise();
  BOOST_TEST(objection() == "");
  BOOST_TEST(objection({third_layer_frozen}).starts_with("its model.freeze is"));
  BOOST_TEST(objection({"model.hidden=[3, 3, 4]"}).starts_with("its model is mlp (35 parameters)"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
