#include "core/graph/table_export.hpp"

#include <fmt/format.h>
#include <onnx/onnx_pb.h>
#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>

#include "core/onnx/model_bytes.hpp"

namespace covey {
namespace {

using onnx::TensorProto;
using name_list = std::vector<std::string>;
using integers = std::vector<std::int64_t>;

/// Of every operator and tensor that is not the network's.
constexpr std::string_view prefix = "covey.prepare/";
constexpr auto features_name = "covey.features";
constexpr auto scaled_name = "covey.scaled";
constexpr auto ml_domain = "ai.onnx.ml";
constexpr int opset_for_dates = 20;

void declare(onnx::ValueInfoProto& value, const std::string& name, int type, const integers& axes) {
  value.Clear();
  value.set_name(name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type);
  tensor.mutable_shape()->add_dim()->set_dim_param("N");
  for (const auto length : axes) tensor.mutable_shape()->add_dim()->set_dim_value(length);
}

void rename(onnx::GraphProto& graph, const std::string& from, const std::string& to) {
  for (auto& node : *graph.mutable_node()) {
    std::ranges::replace(*node.mutable_input(), from, to);
    std::ranges::replace(*node.mutable_output(), from, to);
  }
}

/// In lower case, in capitals, with one capital, and as pandas writes NaN.
std::set<std::string> cases_of(std::string_view word) {
  std::set<std::string> all{std::string(word)};
  std::string upper(word);
  for (auto& letter : upper) {
    letter = static_cast<char>(std::toupper(letter));
    if (&letter == upper.data()) all.insert(upper);
  }
  all.insert({upper, word == "nan" ? "NaN" : upper});
  return all;
}

/// Appends operators to a graph. Each method returns the name of what it adds.
class preparation_writer {
public:
  explicit preparation_writer(onnx::GraphProto& graph) : graph_(graph) {}

  /// Adds the graph's inputs, and returns N x F x 1 x 1 features.
  std::string features(const table_plan& plan, const std::string& matrix_name) {
    name_list values;
    name_list categories;
    for (const auto& column : plan.columns) {
      if (column.type == column_type::ignore || plan.is_matrix) continue;
      declare(*graph_.add_input(), column.name,
              column.type == column_type::number ? TensorProto::FLOAT : TensorProto::STRING, {1});
      column.has_value() ? values.push_back(value_of(column))
                         : categories.push_back(one_hot(column));
    }
    if (plan.is_matrix) {
      declare(*graph_.add_input(), matrix_name, TensorProto::FLOAT,
              {std::ranges::count_if(plan.columns, &column_plan::has_value), 1, 1});
      values.push_back(apply("Flatten", {matrix_name}));
    }
    auto parts = values.empty() ? name_list() : scaled(plan, apply("Concat", values, "axis", 1));
    parts.insert(parts.end(), categories.begin(), categories.end());
    return apply("Reshape",
                 {apply("Concat", parts, "axis", 1),
                  constant(integers{-1, static_cast<std::int64_t>(plan.features()), 1, 1})});
  }

  std::string unscaled(const table_plan& plan, const std::string& values) {
    return apply("Add", {apply("Mul", {values, constant(std::vector{plan.target_scale})}),
                         constant(std::vector{plan.target_mean})});
  }

private:
  std::string fresh_name() { return fmt::format("{}{}", prefix, ++count_); }

  std::string apply(const std::string& type, const name_list& inputs) {
    auto& node = *graph_.add_node();
    node.set_op_type(type);
    node.set_name(fresh_name());
    node.mutable_input()->Add(inputs.begin(), inputs.end());
    node.add_output(node.name());
    return node.name();
  }

  onnx::NodeProto& last_node() { return *graph_.mutable_node()->rbegin(); }

  onnx::AttributeProto& attribute(const std::string& name,
                                  onnx::AttributeProto::AttributeType type) {
    auto& made = *last_node().add_attribute();
    made.set_name(name);
    made.set_type(type);
    return made;
  }

  std::string apply(const std::string& type, const name_list& inputs, const std::string& key,
                    std::int64_t value) {
    auto result = apply(type, inputs);
    attribute(key, onnx::AttributeProto::INT).set_i(value);
    return result;
  }

  template <class T>
  std::string constant(const std::vector<T>& values) {
    auto& made = *graph_.add_initializer();
    made.set_name(fresh_name());
    made.add_dims(std::ssize(values));
    if constexpr (std::is_same_v<T, std::string>) {
      made.set_data_type(TensorProto::STRING);
      made.mutable_string_data()->Add(values.begin(), values.end());
    } else {
      made.set_data_type(std::is_same_v<T, float> ? TensorProto::FLOAT : TensorProto::INT64);
      made.set_raw_data(values.data(), sizeof(T) * values.size());
    }
    return made.name();
  }

  std::string to_float(const std::string& values) {
    return apply("Cast", {values}, "to", TensorProto::FLOAT);
  }
  std::string or_nan(const std::string& is_valid, const std::string& values) {
    return apply("Where", {is_valid, to_float(values), constant(std::vector{NAN})});
  }
  std::string with(const std::string& type, const std::string& values, std::int64_t number) {
    return apply(type, {values, constant(integers{number})});
  }

  /// -1 for any other text.
  std::string look_up(const std::string& texts,
                      const std::map<std::string, std::int64_t>& indices) {
    auto result = apply("LabelEncoder", {texts}, "default_int64", -1);
    last_node().set_domain(ml_domain);
    auto& keys = attribute("keys_strings", onnx::AttributeProto::STRINGS);
    auto& values = attribute("values_int64s", onnx::AttributeProto::INTS);
    for (const auto& [text, index] : indices) {
      keys.add_strings(text);
      values.add_ints(index);
    }
    return result;
  }

  std::string one_hot(const column_plan& column) {
    std::map<std::string, std::int64_t> indices;
    integers slots;
    for (const auto& spellings : column.categories) {
      for (const auto& spelling : spellings) indices[spelling] = std::ssize(slots);
      slots.push_back(std::ssize(slots));
    }
    if (column.flags_missing) {
      for (const auto word : missing_spellings) {
        for (const auto& spelling : cases_of(word)) indices[spelling] = std::ssize(slots);
      }
      slots.push_back(std::ssize(slots));
    }
    return to_float(apply("Equal", {look_up(column.name, indices), constant(slots)}));
  }

  std::string value_of(const column_plan& column) {
    if (column.type == column_type::number) return column.name;
    if (column.type == column_type::date) return days_of(column.name);
    std::map<std::string, std::int64_t> truths;
    for (std::int64_t at = 0; at < std::ssize(truth_spellings); ++at) {
      for (const auto& spelling : cases_of(truth_spellings.at(at))) truths[spelling] = at % 2;
    }
    const auto truth = look_up(column.name, truths);
    return or_nan(with("Greater", truth, -1), truth);
  }

  /// N x 1 texts give N x 1 of the piece with that index.
  std::string piece(const std::string& texts, const std::string& delimiter, std::int64_t index) {
    const auto pieces = apply("StringSplit", {texts});
    attribute("delimiter", onnx::AttributeProto::STRING).set_s(delimiter);
    last_node().add_output(fresh_name());
    return apply("Reshape", {apply("Gather", {pieces, constant(integers{index})}, "axis", 2),
                             constant(integers{-1, 1})});
  }

  /// Counts years from March, so that a leap day is a year's last.
  std::string days_of(const std::string& texts) {
    const auto is_date = apply("RegexFullMatch", {texts});
    attribute("pattern", onnx::AttributeProto::STRING).set_s("[0-9]{4}-[0-9]{2}-[0-9]{2}([ T].*)?");
    const auto date = piece(
        piece(apply("Where", {is_date, texts, constant(name_list{"1970-01-01"})}), " ", 0), "T", 0);
    const auto part = [&](int index) {
      return apply("Cast", {piece(date, "-", index)}, "to", TensorProto::INT64);
    };
    const auto month = with("Mod", with("Add", part(1), 9), 12);
    const auto year = apply("Sub", {part(0), with("Div", month, 10)});
    auto days = with("Sub", part(2), 719'469);
    days = apply("Add", {days, with("Div", with("Add", with("Mul", month, 153), 2), 5)});
    days = apply("Add", {days, with("Div", with("Mul", year, 1461), 4)});
    days = apply("Sub", {days, with("Div", year, 100)});
    return or_nan(is_date, apply("Add", {days, with("Div", year, 400)}));
  }

  /// The scaled values, and their flags if there are any.
  name_list scaled(const table_plan& plan, const std::string& values) {
    std::vector<float> means;
    std::vector<float> factors;
    integers flagged;
    for (const auto& column : plan.columns) {
      if (!column.has_value()) continue;
      if (column.flags_missing) flagged.push_back(std::ssize(means));
      means.push_back(column.mean);
      factors.push_back(column.factor);
    }
    const auto is_missing = apply("IsNaN", {values});
    const auto standard =
        apply("Mul", {apply("Sub", {values, constant(means)}), constant(factors)});
    name_list parts{apply("Where", {is_missing, constant(std::vector{0.0F}), standard})};
    if (!flagged.empty())
      parts.push_back(apply("Gather", {to_float(is_missing), constant(flagged)}, "axis", 1));
    return parts;
  }

  onnx::GraphProto& graph_;
  int count_ = 0;
};

/// A column may have any name, also that of one of the network's tensors.
void make_room_for_columns(onnx::GraphProto& graph, const table_plan& plan) {
  std::set<std::string> own;
  for (const auto& node : graph.node()) own.insert(node.output().begin(), node.output().end());
  for (const auto& tensor : graph.initializer()) own.insert(tensor.name());
  for (const auto& column : plan.columns) {
    if (plan.is_matrix || column.type == column_type::ignore || !own.contains(column.name))
      continue;
    const auto other = "network." + column.name;
    rename(graph, column.name, other);
    for (auto& tensor : *graph.mutable_initializer()) {
      if (tensor.name() == column.name) tensor.set_name(other);
    }
    if (graph.output(0).name() == column.name) graph.mutable_output(0)->set_name(other);
  }
}

}  // namespace

std::string with_preparation(const std::string& network, const table_plan& plan) {
  onnx::ModelProto model;
  if (!model.ParseFromString(network))
    throw std::invalid_argument("an exported network cannot be read back");
  auto& graph = *model.mutable_graph();
  const auto input = graph.input(0).name();
  rename(graph, input, features_name);
  make_room_for_columns(graph, plan);
  const bool scales_target = plan.target_mean != 0 || plan.target_scale != 1;
  if (scales_target) rename(graph, graph.output(0).name(), scaled_name);
  const auto layers = graph.node();
  graph.clear_node();
  graph.clear_input();

  preparation_writer writer(graph);
  rename(graph, writer.features(plan, input), features_name);
  graph.mutable_node()->MergeFrom(layers);
  if (scales_target) rename(graph, writer.unscaled(plan, scaled_name), graph.output(0).name());

  if (std::ranges::count(plan.columns, column_type::date, &column_plan::type) > 0) {
    model.mutable_opset_import(0)->set_version(
        std::max<std::int64_t>(model.opset_import(0).version(), opset_for_dates));
    model.set_ir_version(9);
  }
  if (!plan.is_matrix) {
    auto& opset = *model.add_opset_import();
    opset.set_domain(ml_domain);
    opset.set_version(2);
  }
  return model.SerializeAsString();
}

std::optional<std::string> without_preparation(const std::string& model) {
  onnx::ModelProto file;
  if (model.size() > max_onnx_bytes || model.find(features_name) == model.npos ||
      !file.ParseFromString(model))
    return {};
  auto& graph = *file.mutable_graph();
  const auto last = std::ranges::find_if(graph.node(), [](auto& node) {
    return node.output_size() == 1 && node.output(0) == features_name;
  });
  if (last == graph.node().end() || last->input_size() != 2 || graph.output_size() != 1) return {};
  const auto shape = std::ranges::find(graph.initializer(), last->input(1),
                                       [](auto& tensor) { return tensor.name(); });
  integers axes(4);
  if (shape == graph.initializer().end() ||
      shape->raw_data().size() != sizeof axes[0] * axes.size())
    return {};
  shape->raw_data().copy(reinterpret_cast<char*>(axes.data()), shape->raw_data().size());

  const auto drop_added = [](auto& list) {
    list.erase(std::remove_if(list.begin(), list.end(),
                              [](auto& each) { return each.name().starts_with(prefix); }),
               list.end());
  };
  drop_added(*graph.mutable_node());
  drop_added(*graph.mutable_initializer());
  rename(graph, features_name, "input");
  rename(graph, scaled_name, graph.output(0).name());
  graph.clear_input();
  declare(*graph.add_input(), "input", TensorProto::FLOAT, {axes.begin() + 1, axes.end()});
  file.mutable_opset_import()->DeleteSubrange(1, file.opset_import_size() - 1);
  return file.SerializeAsString();
}

std::optional<std::vector<float>> with_scaling_folded(const graph& model,
                                                      std::span<const float> parameters,
                                                      const table_plan& plan) {
  auto columns = plan.columns;
  std::erase_if(columns, [](auto& column) { return !column.has_value(); });
  const auto first =
      std::ranges::find_if(model.operations, [](auto& op) { return !op.parameters.empty(); });
  const auto is_dense = [&](const operation& op) {
    return op.type == "Gemm" && op.parameters.size() == 2 && op.attributes.contains("transB") &&
           op.attributes.at("transB") == attribute(std::int64_t{1}) &&
           std::ranges::all_of(op.parameters, [&](auto index) {
             return model.parameters[index].kept == storage::trained;
           });
  };
  if (!plan.is_matrix || plan.features() != columns.size() || !is_dense(*first) ||
      !is_dense(model.operations.back()))
    return {};

  std::vector folded(parameters.begin(), parameters.end());
  const auto operand = [&](const operation& op, std::size_t slot) {
    return model.parameters[op.parameters[slot]].place.of(std::span(folded));
  };
  const auto weights = operand(*first, 0);
  for (std::size_t at = 0; at < weights.size(); ++at) {
    const auto& column = columns[at % columns.size()];
    weights[at] *= column.factor;
    operand(*first, 1)[at / columns.size()] -= weights[at] * column.mean;
  }
  for (auto& weight : operand(model.operations.back(), 0)) weight *= plan.target_scale;
  for (auto& bias : operand(model.operations.back(), 1))
    bias = bias * plan.target_scale + plan.target_mean;
  return folded;
}

}  // namespace covey
