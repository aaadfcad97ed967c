#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <memory>
#include "apps/serve/http_server.hpp"
#include "core/formats/tensor_value.hpp"

// The bodies of the Open Inference Protocol (KServe v2), with its binary tensor extension.

namespace covey {

struct language_model;

/// What the HTTP server offers. Many threads call the functions at once.
struct served_model {
  std::string name;
  std::vector<tensor_spec> inputs;
  std::vector<tensor_spec> outputs;
  std::function<bool()> ready;

  /// Blocks until the results are in. Both lists are in the model's order. Throws `input_error` if
  /// the model refuses the inputs, and anything else if it cannot answer.
  std::function<std::vector<tensor_value>(std::vector<tensor_value>)> infer;
  /// For a request with the parameter "prepare". Throws `input_error`.
  std::function<tensor_value(const tensor_value& raw, const tensor_spec& input)> prepare;
  std::string preparation = "{}";  ///< What that does, as a JSON object.
  /// If set, the model's inputs for a table's columns, of any type. Throws `input_error`.
  std::function<std::vector<tensor_value>(const std::vector<std::pair<std::string, tensor_value>>&)>
      from_columns;
  bool prefers_columns = false;  ///< Also for inputs that have the model's own names.
  std::shared_ptr<const language_model> language;  ///< If set, OpenAI's routes are offered too.
  std::string language_name;  ///< What they call the model. They accept `name` as well.
};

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

/// In the form of Triton's own route.
http_reply model_config(const served_model& model);

/// Throws `input_error`, which names what the model expects, or `http_error`.
inference_request read_inference_request(http_request& request, std::string_view body,
                                         const served_model& model);

/// `results` are all the model's outputs, in its order.
http_reply inference_reply(const inference_request& request, const served_model& model,
                           const std::vector<tensor_value>& results);

}  // namespace covey
