#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/formats/tensor_value.hpp"

namespace covey {

/// What the HTTP server offers. Many threads call the functions at once.
struct served_model {
  std::string name;
  std::vector<tensor_spec> inputs;
  std::vector<tensor_spec> outputs;
  std::function<bool()> ready;

  /// Blocks until the results are in. Both lists are in the model's order. Throws `input_error` if
  /// the model refuses the inputs, and anything else if it cannot answer.
  std::function<std::vector<tensor_value>(std::vector<tensor_value>)> infer;
};

}  // namespace covey
