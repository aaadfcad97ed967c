#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/sync/setup.hpp"

namespace covey {

/// The runs share the file's bytes. None where the model is built in.
std::vector<file_run> runs_of_file(const model_request& model);

/// Puts an order and its file together again. Each call returns the order, file included, once it
/// is whole, and throws `protocol_error` for a part out of turn.
class model_delivery {
public:
  std::optional<model_assignment> put(model_assignment order);
  std::optional<model_assignment> put(const file_run& run);

private:
  std::optional<model_assignment> order_;
  std::string file_;
  bool ordered_ = false;
};

}  // namespace covey
