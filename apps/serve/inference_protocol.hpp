#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apps/serve/http_server.hpp"
#include "apps/serve/served_model.hpp"

// The bodies of the Open Inference Protocol (KServe v2), with its binary tensor extension.

namespace covey {

struct wanted_output {
  std::size_t index = 0;  ///< Among the model's outputs.
  bool binary = false;
};

struct inference_request {
  std::optional<std::string> id;
  std::vector<tensor_value> inputs;  ///< In the model's order, and each fits its spec.
  std::vector<wanted_output> outputs;
};

http_reply server_metadata();
http_reply model_metadata(const served_model& model);

/// Reads the body. Throws `input_error`, which names what the model expects, or `http_error`.
inference_request read_inference_request(http_request& request, const served_model& model);

/// `results` are all the model's outputs, in its order.
http_reply inference_reply(const inference_request& request, const served_model& model,
                           const std::vector<tensor_value>& results);

}  // namespace covey
