#include "core/graph/onnx_export.hpp"

#include <onnx/onnx_pb.h>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "core/graph/builtin.hpp"

namespace covey {
namespace {

onnx::GraphProto parse(const onnx_files& files) {
  onnx::ModelProto file;
  BOOST_REQUIRE(file.ParseFromString(files.model));
  return file.graph();
}

onnx::GraphProto exported(std::string_view name) {
  const auto model = builtin_model({std::string(name), {3, 16, 20}, 7});
  return parse(export_onnx(model, initial_parameters(model, 0), initial_statistics(model)));
}

std::string signature(const onnx::ValueInfoProto& value) {
  auto text = value.name();
  for (const auto& axis : value.type().tensor_type().shape().dim())
    text += " " + (axis.has_dim_param() ? axis.dim_param() : std::to_string(axis.dim_value()));
  return text;
}

BOOST_AUTO_TEST_CASE(an_export_maps_any_batch_of_inputs_to_logits) {
  const auto file = exported("mlp");
  BOOST_REQUIRE(file.input_size() == 1 && file.output_size() == 1);
  BOOST_TEST(signature(file.input(0)) == "input N 3 16 20");
  BOOST_TEST(signature(file.output(0)) == "logits N 7");
}

BOOST_AUTO_TEST_CASE(an_export_lists_the_operators_in_order) {
  const auto file = exported("lenet5-tanh");
  std::string types;
  for (const auto& node : file.node()) types += node.op_type() + " ";
  BOOST_TEST(types ==
             "Conv Tanh AveragePool Conv Tanh AveragePool Flatten Gemm Tanh Gemm Tanh Gemm ");
}

BOOST_AUTO_TEST_CASE(an_export_states_padding_and_the_order_of_dense_weights) {
  const auto file = exported("lenet5");
  const auto attribute_of = [](const onnx::NodeProto& node, const std::string& name) {
    const auto found = std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
    BOOST_REQUIRE(found != node.attribute().end());
    return *found;
  };
  const auto pads = attribute_of(file.node(0), "pads");
  BOOST_TEST(std::ranges::equal(pads.ints(), integer_list{2, 2, 2, 2}));
  BOOST_TEST(attribute_of(*file.node().rbegin(), "transB").i() == 1);
}

BOOST_AUTO_TEST_CASE(an_export_leaves_dropout_out_and_stays_connected) {
  for (const auto* name : {"vgg16s", "char-lstm"}) {
    const auto file = exported(name);
    std::set<std::string> unread{"input"};
    for (const auto& tensor : file.initializer()) unread.insert(tensor.name());
    for (const auto& node : file.node()) {
      BOOST_TEST(node.op_type() != "Dropout");
      for (const auto& input : node.input()) BOOST_TEST(unread.erase(input) == 1U);
      unread.insert(node.output(0));
    }
    BOOST_TEST((unread == std::set<std::string>{"logits"}));
  }
}

BOOST_AUTO_TEST_CASE(the_initialisers_joined_are_the_flat_buffer) {
  const auto model = builtin_model({"lenet5", {1, 28, 28}, 10});
  const auto values = initial_parameters(model, 3);
  const auto file = parse(export_onnx(model, values));
  std::string joined;
  for (const auto& tensor : file.initializer()) joined += tensor.raw_data();
  BOOST_TEST((joined == std::string_view(reinterpret_cast<const char*>(values.data()),
                                         values.size() * sizeof(float))));
  const auto& second = file.initializer(2);
  BOOST_TEST(second.name() == "conv2.weight");
  BOOST_TEST(
      (integer_list(second.dims().begin(), second.dims().end()) == integer_list{16, 6, 5, 5}));
}

BOOST_AUTO_TEST_CASE(an_export_refuses_the_wrong_number_of_parameters) {
  const auto model = builtin_model({"lenet5", {1, 28, 28}, 10});
  BOOST_CHECK_THROW(export_onnx(model, std::vector<float>(61'705)), std::invalid_argument);
}

}  // namespace
}  // namespace covey
