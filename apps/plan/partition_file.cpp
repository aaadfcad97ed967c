#include "apps/plan/partition_file.hpp"

#include <algorithm>
#include <cmath>

#include "apps/plan/json_file.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

using nlohmann::json;

/// A value, and its path in the file for error messages.
struct field {
  const json& value;
  std::string place;

  field operator[](const char* key) const { return {value.at(key), place + "." + key}; }
  bool has(const char* key) const { return value.contains(key) && !value.at(key).is_null(); }

  std::vector<field> items() const {
    if (!value.is_array()) throw input_error("{} must be a list, not {}", place, type_of(value));
    std::vector<field> result;
    result.reserve(value.size());
    for (const auto& item : value) {
      result.push_back({item, fmt::format("{}[{}]", place, result.size())});
    }
    return result;
  }

  double amount() const {
    if (!value.is_number()) throw input_error("{} must be a number, not {}", place, type_of(value));
    const auto number = value.get<double>();
    if (number < 0) throw input_error("{} is {}, but cannot be negative", place, number);
    return std::abs(number);
  }

  std::size_t whole() const {
    const double number = amount();
    if (number != std::floor(number)) {
      throw input_error("{} is {}, but must be a whole number", place, number);
    }
    return static_cast<std::size_t>(std::min(number, 1e18));
  }
};

partition_layer read_layer(const field& item) {
  check_keys(item.place, item.value, {"cost"}, {"memory", "pin"});
  partition_layer layer{.cost = item["cost"].amount()};
  if (item.has("memory")) layer.memory = item["memory"].amount();
  if (item.has("pin")) layer.pin = item["pin"].whole();
  return layer;
}

partition_tensor read_tensor(const field& item) {
  check_keys(item.place, item.value, {"from", "to", "bytes"});
  partition_tensor tensor{.from = item["from"].whole(), .bytes = item["bytes"].amount()};
  for (const auto& layer : item["to"].items()) tensor.to.push_back(layer.whole());
  return tensor;
}

partition_node read_node(const field& item) {
  check_keys(item.place, item.value, {"rate"}, {"memory"});
  return {.rate = item["rate"].amount(),
          .memory = item.has("memory") ? item["memory"].amount() : no_limit};
}

std::vector<double> read_links(const field& row, std::size_t node) {
  std::vector<double> links;
  for (const auto& link : row.items()) links.push_back(links.size() == node ? 0 : link.amount());
  return links;
}

}  // namespace

partition_problem read_partition_problem(const std::string& file) {
  const auto document = read_json_file(file);
  check_keys(file, document, {"layers", "tensors", "nodes", "bandwidth", "max_splits"});
  const auto part = [&](const char* key) { return field{document.at(key), key}; };
  try {
    partition_problem problem{.max_splits = part("max_splits").whole()};
    for (const auto& item : part("layers").items()) problem.layers.push_back(read_layer(item));
    for (const auto& item : part("tensors").items()) problem.tensors.push_back(read_tensor(item));
    for (const auto& item : part("nodes").items()) problem.nodes.push_back(read_node(item));
    for (const auto& row : part("bandwidth").items()) {
      problem.bandwidth.push_back(read_links(row, problem.bandwidth.size()));
    }
    check_problem(problem);
    return problem;
  } catch (const input_error& error) {
    throw input_error("{}: {}", file, error.what());
  }
}

}  // namespace covey
