#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/error.hpp"
#include "core/graph/import/constant.hpp"

namespace covey::import {

inline constexpr auto attach_advice =
    "; for a model like this, or with attention, train its PyTorch script with covey.attach";

struct node;

/// The main graph, with the nodes that its first output needs, or a branch of an If, with those
/// that any output needs.
struct body {
  std::vector<node> nodes;
  std::vector<std::string> outputs;
};

struct node {
  std::string name;
  std::string type;  ///< Prefixed with its domain, unless that is ONNX's own.
  /// An absent one is empty. What the branches read from outside comes last.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, std::variant<std::int64_t, float, integer_list, std::string, constant>>
      attributes;
  std::map<std::string, body> branches;

  template <class T>
  T get(const std::string& key, T otherwise) const {
    const auto found = attributes.find(key);
    if (found == attributes.end()) return otherwise;
    if (const auto* value = std::get_if<T>(&found->second)) return *value;
    throw input_error("its attribute \"{}\" has the wrong type", key);
  }

  std::int64_t integer(const std::string& key, std::int64_t otherwise = 0) const {
    return get(key, otherwise);
  }
};

struct port {
  std::string name;
  std::int32_t type = float_type;
  integer_list shape;  ///< With 0 for a free axis.
};

/// An ONNX file in plain types.
struct document {
  std::int64_t opset = 0;
  bool from_pytorch = false;
  bool merges_equal_tensors = false;  ///< Its exporter does.
  bool from_package = false;
  port input;
  port output;  ///< The first.
  body main;
  std::map<std::string, constant> initializers;
  std::map<std::string, std::string> metadata;
};

/// Takes either form that `read_model_file` gives. Throws `damaged_model`, or `input_error` unless
/// the model has one input and holds all of its weights.
document read_document(const std::string& bytes);

}  // namespace covey::import
