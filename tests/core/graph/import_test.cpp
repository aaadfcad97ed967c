// The models are in import_cases.py, and the expected answers are ONNX Runtime's.

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "core/engine/executor.hpp"
#include "core/error.hpp"
#include "core/graph/model.hpp"
#include "core/graph/onnx_export.hpp"
#include "core/graph/safetensors.hpp"
#include "core/onnx/model_bytes.hpp"
#include "tests/support/process.hpp"

namespace covey::testing {
namespace {

constexpr std::size_t samples = 3;
words valid_cases() {
  return {"residual", "channels_last", "shuffle", "spelled_out", "text", "elu"};
}

const scratch_folder& cases() {
  static const scratch_folder folder;
  static const auto written =
      output_of({COVEY_PYTHON, COVEY_CASES_SCRIPT, "write", folder.path().string()});
  return folder;
}

std::vector<float> floats_in(const std::string& name) {
  const auto bytes = read_file(cases() / name);
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

trainable_model load(const std::string& name, model_request request = {}, std::uint64_t seed = 0) {
  request.name = name;
  if (name == "text") request.task = task_kind::next_token;
  if (!request.file) request.file = read_model_file(cases() / (name + ".onnx"));
  return load_model(request, seed);
}

std::string refusal(const std::string& name, const model_request& request = {}) {
  try {
    load(name, request);
  } catch (const input_error& error) {
    return error.what();
  }
  return "accepted";
}

void check_mentions(const std::string& message, const words& parts) {
  for (const auto& part : parts)
    BOOST_TEST(message.find(part) != std::string::npos, '"' << part << "\" is not in: " << message);
}

std::vector<float> outputs_for(const trainable_model& given, const std::vector<float>& inputs) {
  const auto net = make_scorer(given.model, samples, 1);
  std::ranges::copy(given.parameters, net->parameters().begin());
  std::ranges::copy(given.statistics, net->statistics().begin());
  const bool text = given.model.task == task_kind::next_token;
  const std::vector<std::int32_t> labels(text ? inputs.size() : samples);
  const std::vector<float> targets(samples * given.model.classes);
  net->evaluate({inputs, labels, targets});
  return {net->outputs().begin(), net->outputs().end()};
}

std::vector<float> values_named(const trainable_model& given, const std::string& name) {
  const auto found = std::ranges::find(given.model.parameters, name, &parameter::name);
  BOOST_REQUIRE(found != given.model.parameters.end());
  const auto values = values_of(given.model, *found, given.parameters, given.statistics);
  return {values.begin(), values.end()};
}

std::string types_of(const trainable_model& given) {
  std::string types;
  for (const auto& op : given.model.operations) types += op.type + " ";
  return types;
}

BOOST_AUTO_TEST_CASE(an_imported_batch_gives_what_single_runs_of_the_file_give) {
  for (const auto& name : valid_cases()) {
    const auto given = load(name, {.task = task_kind::regression});
    const auto found = outputs_for(given, floats_in(name + ".inputs"));
    const auto expected = floats_in(name + ".outputs");
    const auto close = [](float a, float b) { return std::abs(a - b) < 1e-5; };
    BOOST_TEST(std::ranges::equal(found, expected, close), name << " differs");
    BOOST_TEST(given.warnings.empty(), name << " warns");
  }
}

BOOST_AUTO_TEST_CASE(an_export_has_the_originals_answers_and_tensors_at_any_batch) {
  for (const auto& name : valid_cases()) {
    const auto given = load(name);
    cases().write(name + ".back.onnx",
                  export_onnx(given.model, given.parameters, given.statistics).model);
  }
  BOOST_CHECK_NO_THROW(output_of(
      words{COVEY_PYTHON, COVEY_CASES_SCRIPT, "check", cases().path().string()} + valid_cases()));
}

BOOST_AUTO_TEST_CASE(a_trailing_softmax_is_left_to_the_loss) {
  BOOST_TEST(types_of(load("residual")).ends_with("Gemm "));
}

BOOST_AUTO_TEST_CASE(what_exporters_spell_out_becomes_one_operator) {
  check_mentions(types_of(load("spelled_out")), {"Transpose LayerNormalization Gelu Gemm"});
  BOOST_TEST(types_of(load("channels_last")) == "Conv Pad AveragePool Transpose Flatten Gemm ");
}

BOOST_AUTO_TEST_CASE(an_operator_that_the_first_release_lacks_needs_a_newer_protocol) {
  BOOST_TEST(summarise_model("elu", read_file(cases() / "elu.onnx")).protocol == 2U);
}

BOOST_AUTO_TEST_CASE(external_weights_are_taken_in) {
  BOOST_TEST(load("external").parameters == load("residual").parameters);
}

BOOST_AUTO_TEST_CASE(a_model_that_fits_is_one_message_with_its_weights_inside) {
  BOOST_TEST((*read_model_file(cases() / "wide.onnx") == read_file(cases() / "wide.onnx")));
  BOOST_TEST(
      (*read_model_file(cases() / "wide_external.onnx") == read_file(cases() / "wide.onnx")));
}

BOOST_AUTO_TEST_CASE(a_model_beyond_the_limit_is_longer_than_it_and_imports_alike) {
  const auto expected = load("wide");
  BOOST_TEST(summarise_model("wide", read_file(cases() / "wide.onnx")).protocol == 1U);
  // Without the file's long doc string, its package is shorter than the second limit.
  for (const std::uint64_t limit : {1000UL, read_file(cases() / "wide.onnx").size() - 1})
    for (const auto* name : {"wide.onnx", "wide_external.onnx"}) {
      const auto bytes = read_model_file(cases() / name, limit);
      BOOST_TEST((bytes->size() > limit && bytes->starts_with("covey-st")));
      BOOST_TEST(summarise_model(name, *bytes).outputs == 30U);
      BOOST_TEST(summarise_model(name, *bytes).protocol == 2U);
      const auto found = load("wide", {.file = bytes});
      BOOST_TEST(found.parameters == expected.parameters);
      BOOST_TEST(*found.model.constants == *expected.model.constants);
    }
  const auto cut = read_model_file(cases() / "wide.onnx", 1000)->substr(0, 3000);
  BOOST_CHECK_THROW(summarise_model("wide", cut), protocol_error);
}

BOOST_AUTO_TEST_CASE(an_export_beyond_the_limit_has_its_weights_in_a_second_file) {
  const auto given = load("wide");
  const auto files = export_onnx(given.model, given.parameters, {}, {}, 2000);
  BOOST_TEST(files.model.size() < 2000U);
  cases().write("wide.back.onnx", files.model);
  cases().write(onnx_weights_file, files.weights);
  BOOST_CHECK_NO_THROW(
      output_of({COVEY_PYTHON, COVEY_CASES_SCRIPT, "check", cases().path().string(), "wide"}));
  for (const auto* name : {"first", "second"})
    BOOST_TEST(values_named(load("wide.back"), name) == values_named(given, name));
}

BOOST_AUTO_TEST_CASE(a_download_cache_may_link_a_model_and_its_weights_into_another_folder) {
  BOOST_TEST(load("cache/external").parameters == load("residual").parameters);
}

BOOST_AUTO_TEST_CASE(frozen_parameters_leave_the_flat_buffer_and_keep_their_values) {
  const auto whole = load("residual");
  const auto frozen = load("residual", {.freeze = {"conv", "bn"}});
  BOOST_TEST(whole.parameters.size() == 162U + 12 + 108 + 28);
  BOOST_TEST(frozen.parameters.size() == 108U + 28);
  BOOST_TEST(frozen.statistics.empty());
  const auto inputs = floats_in("residual.inputs");
  BOOST_TEST(outputs_for(frozen, inputs) == outputs_for(whole, inputs));
  check_mentions(refusal("residual", {.freeze = {"head"}}), {"\"head\"", "conv, bn, grouped, fc"});
  check_mentions(refusal("residual", {.freeze = {""}}), {"freeze fewer"});
}

BOOST_AUTO_TEST_CASE(a_new_head_leaves_the_other_weights_as_they_were) {
  const auto renewed = load("residual", {.classes = 7});
  BOOST_TEST(outputs_for(renewed, floats_in("residual.inputs")).size() == samples * 7);
  BOOST_TEST(values_named(renewed, "fc.bias") == std::vector<float>(7));
  const auto head = values_named(renewed, "fc.weight");
  const auto [least, most] = std::ranges::minmax(head);
  const auto fan_in = static_cast<float>(head.size()) / 7;
  BOOST_TEST(std::abs(std::max(-least, most) * std::sqrt(fan_in) - 1) < 1e-5);
  BOOST_TEST(values_named(renewed, "conv.weight") == values_named(load("residual"), "conv.weight"));
  check_mentions(renewed.warnings.at(0), {"fc.weight", "7 outputs in place of 4"});
}

BOOST_AUTO_TEST_CASE(initialising_draws_from_the_seed) {
  const auto drawn = [](std::uint64_t seed) {
    return load("residual", {.initialise = true}, seed);
  };
  BOOST_TEST(drawn(1).parameters == drawn(1).parameters);
  BOOST_TEST(values_named(drawn(1), "conv.weight") != values_named(drawn(2), "conv.weight"));
  BOOST_TEST(values_named(drawn(1), "bn.running_var") == std::vector<float>(6, 1));
}

BOOST_AUTO_TEST_CASE(safetensors_has_the_modules_names_and_order_of_gates) {
  const auto bytes_of = [](const trainable_model& given) {
    return export_safetensors(given.model, given.parameters, given.statistics);
  };
  check_mentions(bytes_of(load("residual")),
                 {"\"bn.bias\"", "\"bn.running_mean\"", "\"bn.num_batches_tracked\""});

  const auto text = load("text");
  auto gates = values_named(text, "lstm.weight_ih_l0");
  std::rotate(gates.begin() + 6, gates.begin() + 12, gates.end());  // From i o f c to i f c o.
  check_mentions(
      bytes_of(text),
      {"\"shape\":[8,3]", {reinterpret_cast<const char*>(gates.data()), 24 * sizeof(float)}});
}

BOOST_AUTO_TEST_CASE(folded_batch_normalisation_earns_a_warning) {
  for (const std::string name : {"folded_legacy", "folded_new", "folded_keras"}) {
    const auto given = load(name);
    check_mentions(given.warnings.at(0), {"batch normalisation looks folded"});
    if (name != "folded_keras") check_mentions(given.warnings[0], {"optimize=False", "PRESERVE"});
    BOOST_TEST(!safetensors_gaps(given.model).empty());
  }
}

BOOST_AUTO_TEST_CASE(every_unsupported_operator_is_named_at_once) {
  check_mentions(refusal("unsupported"), {"Sin (node \"b\" and 1 more)", "two computed tensors",
                                          "SplitToSequence", "dynamo=False"});
}

BOOST_AUTO_TEST_CASE(a_model_that_cannot_be_trained_is_refused_with_the_cause) {
  const std::vector<std::pair<std::string, words>> causes{
      {"batch_mean", {"node \"y\" (ReduceMean)", "batch axis"}},
      {"batch_moved", {"node \"y\" (Flatten)", "batch axis"}},
      {"batch_constant", {"node \"y\" (Add)", "one batch size"}},
      {"tied", {"shares \"w\""}},
      {"dangling", {"\"ghost\""}},
      {"half", {"FLOAT16", "float32"}},
      {"nan", {"\"w\"", "not finite"}},
      {"misfit", {"\"w\" has the shape [3, 4]"}},
      {"huge_constant", {"ConstantOfShape", "1048576"}},
      {"two_inputs", {"x, z"}},
      {"terabytes", {"1099511627776"}},
      {"short", {"short.data is too short"}},
      {"missing", {"cannot read", "missing.data"}},
      {"inner/outside", {"outside the model's folder"}},
      {"absent", {"cannot be read", "No such file"}}};
  for (const auto& [name, parts] : causes) check_mentions(refusal(name), parts + words{name});
  check_mentions(refusal("residual", {.input = {1, 28, 28}}), {"3x7x6", "1x28x28"});
}

BOOST_AUTO_TEST_CASE(a_damaged_file_is_refused_or_gives_a_model_that_compiles) {
  for (const auto& name : valid_cases()) {
    const auto whole = read_file(cases() / (name + ".onnx"));
    const auto refused = [&](std::string bytes) {
      try {
        const auto given = load(name, {.file = std::make_shared<std::string>(std::move(bytes))});
        learner_memory(given.model, samples);
        export_onnx(given.model, given.parameters, given.statistics);
        export_safetensors(given.model, given.parameters, given.statistics);
        return false;
      } catch (const input_error&) {
        return true;
      }
    };
    for (std::size_t at = 0; at < whole.size(); ++at) {
      BOOST_TEST_CONTEXT(name << ", byte " << at) {
        BOOST_TEST(refused(whole.substr(0, at)));
        for (const int bits : {1, 0x7e}) {
          auto changed = whole;
          changed[at] = static_cast<char>(changed[at] ^ bits);
          BOOST_CHECK_NO_THROW(refused(changed));
        }
      }
    }
  }
}

}  // namespace
}  // namespace covey::testing
