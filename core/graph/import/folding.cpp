// Constant folding: the arithmetic that exporters leave on shapes and on weights. ONNX Runtime
// computes it. Only what repeats entries is done here, since that keeps track of their origin.

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/graph/import/translation.hpp"
#include "core/inference/runtime.hpp"

namespace covey::import {
namespace {

tensor_value tensor_of(const constant& given, bool as_truth) {
  if (given.reals)
    return {element_type::float32, given.shape, std::as_bytes(std::span(*given.reals)),
            given.reals};
  if (!as_truth) return owning(element_type::int64, given.shape, given.integers);
  return owning(element_type::boolean, given.shape,
                std::vector<std::uint8_t>(given.integers.begin(), given.integers.end()));
}

constant constant_of(const tensor_value& result) {
  if (result.type == element_type::encoded)
    throw input_error("it gives a type that cannot be trained with; export the model in float32");
  const auto count = result.bytes.size() / size_of(result.type);
  if (name_of(result.type).starts_with("float")) {
    std::vector<float> reals(count);
    for (std::size_t index = 0; index < count; ++index)
      reals[index] = static_cast<float>(number_at(result, index));
    return real_constant(result.shape, std::move(reals));
  }
  integer_list integers(count);
  for (std::size_t index = 0; index < count; ++index) {
    integers[index] = size_of(result.type) == sizeof(std::int64_t)
                          ? result.as<std::int64_t>()[index]
                          : static_cast<std::int64_t>(number_at(result, index));
  }
  return integer_constant(result.shape, std::move(integers));
}

onnx::NodeProto proto_of(const node& op) {
  onnx::NodeProto proto;
  proto.set_op_type(op.type);
  for (const auto& [name, held] : op.attributes) {
    auto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    if (const auto* list = std::get_if<integer_list>(&held)) {
      attribute.set_type(onnx::AttributeProto::INTS);
      attribute.mutable_ints()->Add(list->begin(), list->end());
    } else {
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(op.integer(name));
    }
  }
  return proto;
}

bool is_mask(const constant& given) {
  const auto is_bit = [](float entry) { return entry == 0 || entry == 1; };
  return !given.is_uniform() && std::ranges::all_of(given.floats(), is_bit);
}

constant evaluated(const node& op, const std::vector<constant>& inputs) try {
  const bool is_logic = op.type == "And" || op.type == "Or" || op.type == "Xor" || op.type == "Not";
  std::vector<tensor_value> given;
  given.reserve(inputs.size());
  for (const auto& input : inputs)
    given.push_back(tensor_of(input, is_logic || (op.type == "Where" && given.empty())));
  auto made = constant_of(from_runtime(evaluate_node(proto_of(op), given)));
  made.learned = made.reals && std::ranges::any_of(inputs, &constant::learned);
  if (!made.learned) return made;
  const bool masks =
      op.type == "Where" || (op.type == "Mul" && std::ranges::any_of(inputs, is_mask));
  made.result_of = std::max(masks ? constant::arithmetic::mask : constant::arithmetic::some,
                            std::ranges::max(inputs, {}, &constant::result_of).result_of);
  return made;
} catch (const onnxruntime_error& refusal) {
  throw input_error("ONNX Runtime refuses it: {}", refusal.what());
}

value elementwise(const node_context& at) {
  std::vector<constant> inputs;
  integer_list shape;
  for (std::size_t slot = 0; slot < at.op.inputs.size(); ++slot)
    shape = broadcast_shape(shape, inputs.emplace_back(at.constant_at(slot)).shape);
  if (product(shape) > max_computed)
    throw input_error("it computes a constant of {}, above {} values", shape, max_computed);
  return evaluated(at.op, inputs);
}

value literal(const node_context& at) {
  if (at.op.attributes.size() != 1) throw input_error("it holds no tensor that can be read");
  const auto& held = at.op.attributes.begin()->second;
  if (const auto* real = std::get_if<float>(&held)) return real_constant({}, {*real});
  if (const auto* integer = std::get_if<std::int64_t>(&held))
    return integer_constant({}, {*integer});
  if (const auto* list = std::get_if<integer_list>(&held))
    return integer_constant({std::ssize(*list)}, *list);
  return at.op.get(at.op.attributes.begin()->first, constant{});
}

/// A constant is the same for every sample, so its batch axis gets the length 1 and broadcasts.
constant spread(const constant& source, integer_list shape) {
  for (auto& length : shape)
    if (holds_batch(length)) length = 1;
  return expand(source, broadcast_shape(source.shape, shape));
}

value filled(const node_context& at) {
  auto filler = at.op.get("value", real_constant({}, {0}));
  if (filler.size() != 1) throw input_error("it needs one value to fill with");
  filler.shape.clear();
  return spread(filler, at.constant_at(0).list());
}

value expanded(const node_context& at) {
  return spread(at.constant_at(0), at.constant_at(1).list());
}

value range(const node_context& at) {
  constexpr float longest = 1 << 20;
  const auto count =
      (at.constant_at(1).scalar() - at.constant_at(0).scalar()) / at.constant_at(2).scalar();
  if (!(count <= longest)) throw input_error("it counts too far");
  return elementwise(at);
}

value reduced_product(const node_context& at) {
  if (at.shape().size() != 1) throw input_error("it is supported on shapes only");
  return evaluated({.type = at.op.type, .attributes = {{"keepdims", at.op.integer("keepdims", 1)}}},
                   {at.constant_at(0)});
}

constexpr std::pair<std::string_view, rule> folding_table[]{{"Constant", literal},
                                                            {"ConstantOfShape", filled},
                                                            {"Expand", expanded},
                                                            {"Range", range},
                                                            {"ReduceProd", reduced_product}};

constexpr std::string_view elementwise_types[]{
    "Abs",  "Add",         "And",  "Ceil", "Div", "Equal", "Floor", "Greater", "GreaterOrEqual",
    "Less", "LessOrEqual", "Max",  "Min",  "Mod", "Mul",   "Neg",   "Not",     "Or",
    "Pow",  "Reciprocal",  "Sqrt", "Sub",  "Sum", "Where", "Xor"};

}  // namespace

rule folding_rule(std::string_view type) {
  for (const auto& [known, fold] : folding_table)
    if (known == type) return fold;
  return std::ranges::count(elementwise_types, type) > 0 ? elementwise : nullptr;
}

constant cast(const constant& given, std::int64_t type) {
  constexpr std::int64_t double_type = 11;
  const bool to_reals = type == float_type || type == double_type;
  if (given.reals ? to_reals : type == int64_type) return given;
  const bool has_batch = std::ranges::any_of(given.integers, holds_batch);
  if (has_batch && to_reals) throw input_error("it computes with the size of the batch");
  return has_batch ? given : evaluated({.type = "Cast", .attributes = {{"to", type}}}, {given});
}

}  // namespace covey::import
