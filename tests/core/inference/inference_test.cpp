#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <fstream>
#include <map>
#include <random>

#include "core/error.hpp"
#include "core/inference/onnx_model.hpp"
#include "core/inference/probe.hpp"
#include "core/inference/runtime.hpp"
#include "core/maths/sha256.hpp"
#include "tests/support/process.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;
using tensors = std::vector<tensor_value>;
using testing::scratch_folder;

constexpr std::array valid_models{"inline",    "external", "old",          "unsorted",
                                  "constants", "types",    "control_flow", "functions"};

fs::path case_file(const std::string& name) {
  static const scratch_folder folder;
  static const auto written =
      testing::output_of({COVEY_PYTHON, COVEY_CASES_SCRIPT, folder.path().string()});
  return folder / name;
}

tensors read_tensors(std::istream& in, std::size_t count) {
  tensors values;
  int number = 0;
  std::size_t rank = 0;
  while (values.size() < count && in >> number >> rank) {
    tensor_shape shape(rank);
    for (auto& length : shape) in >> length;
    const auto type = static_cast<element_type>(number);
    std::vector<char> bytes(byte_count(type, shape));
    in.ignore().read(bytes.data(), std::ssize(bytes));
    values.push_back(owning(type, shape, bytes));
  }
  return values;
}

/// A model whose shapes were inferred from the first of its items, if it has any.
struct example {
  explicit example(const std::string& name) : model(case_file(name + ".onnx")) {
    std::ifstream in(case_file(name + ".items"), std::ios::binary);
    while (in.peek() != EOF) {
      items.push_back(read_tensors(in, model.inputs().size()));
      answers.push_back(read_tensors(in, model.outputs().size()));
    }
    model.infer_shapes(items.empty() ? tensors{} : items.front());
  }

  layer_run whole() const { return {0, model.outline().layers.size() - 1}; }

  onnx_model model;
  std::vector<tensors> items;
  std::vector<tensors> answers;
};

/// Reads in pieces that straddle every boundary.
std::string bytes_of(const stage_package& package) {
  std::string bytes(package.size(), '?');
  const auto all = std::as_writable_bytes(std::span(bytes));
  for (std::size_t offset = 0; offset < all.size(); offset += 37)
    package.read(offset, all.subspan(offset, std::min<std::size_t>(37, all.size() - offset)));
  return bytes;
}

std::vector<layer_run> cut_at_random(const model_outline& outline, double chance,
                                     std::mt19937& random) {
  std::vector<layer_run> runs{{0, 0}};
  for (std::size_t layer = 1; layer < outline.layers.size(); ++layer) {
    const bool possible =
        std::ranges::all_of(ports_of(outline, {0, layer - 1}).outputs,
                            [&](auto t) { return outline.tensors[t].can_be_sent; });
    if (possible && std::bernoulli_distribution(chance)(random)) runs.push_back({layer});
    runs.back().last = layer;
  }
  return runs;
}

tensors run_in_stages(const onnx_model& model, const std::vector<layer_run>& runs,
                      const tensors& item) {
  const scratch_folder folder;
  const auto& outline = model.outline();
  std::map<std::size_t, tensor_value> values;
  for (std::size_t index = 0; index < item.size(); ++index)
    values[outline.inputs[index]] = item[index];
  for (const auto run : runs) {
    const auto ports = ports_of(outline, run);
    BOOST_TEST(!ports.inputs.empty());
    tensors inputs;
    for (const auto tensor : ports.inputs) inputs.push_back(values.at(tensor));
    const auto file = folder.write(std::to_string(run.first), bytes_of(*model.package(run)));
    const auto outputs = stage_session(file, 1).run(inputs);
    BOOST_REQUIRE(outputs.size() == ports.outputs.size());
    for (std::size_t index = 0; index < outputs.size(); ++index)
      values[ports.outputs[index]] = outputs[index];
  }
  tensors outputs;
  for (const auto tensor : outline.outputs) outputs.push_back(values.at(tensor));
  return outputs;
}

void check_close(const tensor_value& found, const tensor_value& wanted) {
  BOOST_REQUIRE_EQUAL(describe(found.type, found.shape), describe(wanted.type, wanted.shape));
  double scale = 0;
  for (std::size_t index = 0; index < wanted.bytes.size() / size_of(wanted.type); ++index)
    scale = std::max(scale, std::abs(number_at(wanted, index)));
  for (std::size_t index = 0; index < wanted.bytes.size() / size_of(wanted.type); ++index)
    BOOST_REQUIRE_LE(std::abs(number_at(found, index) - number_at(wanted, index)), 1e-4 * scale);
}

template <class Error = input_error>
void check_refusal(const std::function<void()>& action, std::string_view reason) {
  try {
    action();
    BOOST_ERROR("nothing was refused, where the reason should be: " << reason);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    BOOST_TEST(message.find(reason) != message.npos, message << " should say: " << reason);
    BOOST_TEST(message.find_first_of('\n') == message.npos, message);
    BOOST_TEST(message.find(".cc:") == message.npos, message);
  }
}

tensor_value zeros(const tensor_shape& shape) {
  return owning(element_type::float32, shape,
                std::vector<std::byte>(byte_count(element_type::float32, shape)));
}

}  // namespace

BOOST_AUTO_TEST_CASE(stages_give_the_unsplit_models_answers_whatever_the_cuts_and_the_item) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const auto* name : valid_models) {
    BOOST_TEST_CONTEXT(name) {
      const example known(name);
      BOOST_REQUIRE(known.items.size() >= 2);
      for (const double chance : {0.0, 1.0, 0.3, 0.3, 0.5}) {
        const auto runs = cut_at_random(known.model.outline(), chance, random);
        for (std::size_t item = 0; item < known.items.size(); ++item) {
          const auto outputs = run_in_stages(known.model, runs, known.items[item]);
          for (std::size_t index = 0; index < outputs.size(); ++index) {
            check_close(outputs[index], known.answers[item][index]);
            BOOST_TEST(fits(outputs[index], known.model.outputs()[index]));
          }
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(random_numbers_are_drawn_once_for_all_stages) {
  const example known("random");
  const auto outputs = run_in_stages(known.model, {{0, 0}, {1, 1}, {2, 2}}, {zeros({1})});
  check_close(outputs.front(), zeros({8}));
}

BOOST_AUTO_TEST_CASE(the_outline_holds_the_needed_layers_and_their_sizes) {
  const example known("inline");
  const auto& outline = known.model.outline();
  BOOST_TEST(known.model.metadata().at("labels") == "cat,dog");
  BOOST_TEST(known.model.inputs().front().shape == (tensor_shape{-1, 8, -1, -1}));
  BOOST_REQUIRE(outline.layers.size() == 8);
  BOOST_TEST(outline.layers[0].flops == 2 * (8 * 6 * 6) * (8 * 3 * 3));
  BOOST_TEST(outline.layers[0].weight_bytes == 4 * 8 * 8 * 3 * 3);
  BOOST_TEST(outline.layers[1].fused);
  BOOST_TEST(!outline.layers[2].fused);
  std::string crossing;
  for (const auto tensor : ports_of(outline, {3, 7}).inputs) {
    crossing += outline.tensors[tensor].name;
    BOOST_TEST(outline.tensors[tensor].bytes == 4 * 8 * 6 * 6);
  }
  BOOST_TEST(crossing == "xbc");
  BOOST_TEST(example("old").model.inputs().size() == 1);
}

BOOST_AUTO_TEST_CASE(no_stage_ends_at_a_sequence) {
  const example known("types");
  const auto& all = known.model.outline().tensors;
  const auto layer = std::ranges::find(all, "parts", &outline_tensor::name)->from.value_or(0);
  check_refusal([&] { known.model.package({0, layer}); }, R"("parts" cannot be sent)");
}

BOOST_AUTO_TEST_CASE(a_package_depends_on_its_own_layers_and_weights_alone) {
  const example known("inline");
  const auto package = example("external").model.package(known.whole());
  const auto bytes = bytes_of(*package);
  BOOST_TEST(package->sha256() == sha256_hex(std::as_bytes(std::span(bytes))));
  BOOST_TEST(package->sha256() == known.model.package(known.whole())->sha256());

  const example heavy("heavy");
  BOOST_TEST(heavy.model.package({0, 0})->size() < 1000);
  BOOST_TEST(heavy.model.package({1, 1})->size() > 4 * 256 * 256);
}

BOOST_AUTO_TEST_CASE(a_session_reads_its_package_alone_and_refuses_a_damaged_one) {
  const example known("inline");
  const auto bytes = bytes_of(*known.model.package(known.whole()));
  const scratch_folder folder;
  folder.write("weights", std::string(bytes.size(), '\0'));
  stage_session session(folder.write("sound", bytes), 2);
  check_close(session.run(known.items[0])[0], known.answers[0][0]);

  const auto refuses = [&](const std::string& content, std::string_view reason) {
    check_refusal<protocol_error>([&] { stage_session(folder.write("bad", content), 1); }, reason);
  };
  refuses(bytes.substr(0, bytes.size() - 1), "cut short");
  refuses(bytes.substr(0, 40), "cut short");
  refuses(bytes.substr(1), "does not start like one");
  refuses(std::string(bytes).replace(8, 1, "\7"), "format 7");
}

BOOST_AUTO_TEST_CASE(each_fault_of_a_model_is_named) {
  const std::map<std::string, std::string> reasons{
      {"absent", "No such file"},
      {"cycle", "form a cycle"},
      {"dangling", R"("ghost" is needed, but nothing makes it)"},

      {"unknown_operator", R"(layer "y" (Conjure))"},
      {"inner/missing", R"("gone.data" is missing)"},
      {"inner/short", "short.data is too short"},
      {"inner/parent", "stays in the model's folder"},
      {"inner/absolute", "stays in the model's folder"},
      {"inner/link", "stays in the model's folder"},
      {"inner/far_offset", "whole.data is too short"},
      {"inner/negative_offset", R"(offset of tensor "first" is "-4")"},
      {"inner/wrong_length", "has 2000 bytes, but its shape needs 2304"},
  };
  for (const auto& fault : reasons) check_refusal([&] { example{fault.first}; }, fault.second);
}

BOOST_AUTO_TEST_CASE(a_file_that_is_cut_short_or_is_no_model_is_called_damaged) {
  const scratch_folder folder;
  const auto refuses = [&](std::string_view content) {
    check_refusal([&] { onnx_model{folder.write("m.onnx", content)}; }, "m.onnx is damaged");
  };
  const auto bytes = testing::read_file(case_file("old.onnx"));
  for (std::size_t size = 0; size < bytes.size(); size += 97) refuses(bytes.substr(0, size));
  refuses("<html>Not found</html>");
}

BOOST_AUTO_TEST_CASE(an_input_of_the_wrong_shape_is_refused) {
  onnx_model model(case_file("inline.onnx"));
  check_refusal(
      [&] {
        model.infer_shapes({zeros({1, 3, 6, 6})});
      },
      R"("x" must be float32 [N, 8, N, N], but is float32 [1, 3, 6, 6])");
  const example known("inline");
  check_refusal(
      [&] {
        run_in_stages(known.model, {known.whole()}, {zeros({1, 3, 6, 6})});
      },
      "Expected: 8");
}

BOOST_AUTO_TEST_CASE(a_probe_times_every_layer_with_or_without_room_to_run_it) {
  for (const auto* name : valid_models) {
    const example known(name);
    for (const auto memory : {std::optional<std::uint64_t>(), {1}}) {
      const auto times = time_probe(known.model.probe(), 1, memory);
      BOOST_TEST(times.size() == known.model.outline().layers.size());
      BOOST_TEST(std::ranges::all_of(times, [](auto t) { return t >= seconds(0); }), name);
      BOOST_TEST(std::ranges::max(times).count() > 0, name);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_probe_holds_no_large_weights_and_is_refused_if_damaged) {
  const auto probe = example("heavy").model.probe();
  BOOST_TEST(probe.size() < 1000);
  for (std::size_t size = 0; size < probe.size(); ++size)
    BOOST_CHECK_THROW(time_probe(std::span(probe).first(size), 1, {}), protocol_error);
}

}  // namespace covey
