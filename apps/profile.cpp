#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <sstream>

#include "apps/command.hpp"
#include "apps/json.hpp"
#include "apps/terminal.hpp"
#include "core/error.hpp"
#include "core/graph/model.hpp"
#include "core/onnx/model_bytes.hpp"
#include "core/sync/protocol.hpp"
#include "core/train/layer_times.hpp"

namespace covey {
namespace {

struct profile_arguments {
  std::string model;
  std::string input;
  std::optional<std::uint32_t> batch;
  std::optional<std::uint32_t> threads;
  bool json = false;

  std::size_t batch_size() const { return batch.value_or(32); }
  int thread_count() const { return static_cast<int>(threads.value_or(1)); }
};

// Those of the default data, and of a text in plain English.
constexpr sample_shape usual_picture{1, 28, 28};
constexpr std::size_t usual_classes = 10;
constexpr sample_shape usual_text{64, 1, 1};
constexpr std::size_t usual_tokens = 65;

sample_shape parse_shape(const std::string& text) {
  std::vector<std::size_t> axes;
  std::istringstream rest('x' + text);
  char mark = 0;
  for (int length = 0; rest >> mark && mark == 'x' && rest >> length && length > 0;) {
    axes.push_back(length);
  }
  if (axes.size() > 3 || fmt::format("{}", fmt::join(axes, "x")) != text) {
    throw input_error(R"(--input must be like "3x224x224" or "64", not "{}")", text);
  }
  axes.resize(3, 1);
  return {axes[0], axes[1], axes[2]};
}

graph file_model(model_request request) {
  request.file = read_model_file(request.name);
  const auto summary = summarise_model(request.name, *request.file);
  if (request.input.size() == 0 && summary.input.size() == 0) {
    if (!summary.tokens) {
      throw input_error("{}: its input has a free axis; give a sample's shape with --input",
                        request.name);
    }
    request.input = usual_text;
  }
  if (summary.tokens) {
    auto by_token = request;
    by_token.task = task_kind::next_token;
    try {
      return load_model(by_token, 0).model;
    } catch (const input_error&) {
      // It may classify whole texts instead.
      return load_model(request, 0).model;
    }
  }
  return load_model(request, 0).model;
}

graph model_of(const profile_arguments& arguments) {
  model_request request{arguments.model};
  if (!arguments.input.empty()) request.input = parse_shape(arguments.input);
  if (arguments.model.find_first_of("./") != std::string::npos) return file_model(request);
  const bool text = arguments.model == "char-lstm";
  if (arguments.input.empty()) request.input = text ? usual_text : usual_picture;
  request.classes = text ? usual_tokens : usual_classes;
  return load_model(request, 0).model;
}

void print_json(const profile_arguments& arguments, const model_layout& layout,
                const std::vector<layer_profile>& times) {
  json report{{"model", arguments.model},
              {"batch", arguments.batch_size()},
              {"threads", arguments.thread_count()},
              {"parameters", layout.size()}};
  for (std::size_t at = 0; at < times.size(); ++at) {
    const auto& layer = layout.layers[at];
    report["layers"].push_back({{"name", layer.name},
                                {"kind", name_of(layer.kind)},
                                {"parameters", layer.parameters.size},
                                {"bytes", layer.parameters.size * sizeof(float)},
                                {"forward_ms", milliseconds(times[at].forward)},
                                {"backward_ms", milliseconds(times[at].backward)}});
  }
  std::cout << json_text(report, 2) << '\n';
}

void print_table(const model_layout& layout, const std::vector<layer_profile>& times) {
  std::size_t width = 10;
  for (const auto& layer : layout.layers) width = std::max(width, layer.name.size());
  const auto print_row = [&](std::string_view name, std::string_view kind, std::size_t parameters,
                             const layer_profile& time) {
    fmt::print("{:<{}} {:<13} {:>11} {:>9} {:>11.3f} {:>12.3f}\n", printable(name), width, kind,
               format_count(parameters), format_bytes(parameters * sizeof(float)),
               milliseconds(time.forward), milliseconds(time.backward));
  };
  fmt::print("{:<{}} {:<13} {:>11} {:>9} {:>11} {:>12}\n", "layer", width, "kind", "parameters",
             "size", "forward ms", "backward ms");
  layer_profile total;
  for (std::size_t at = 0; at < times.size(); ++at) {
    const auto& layer = layout.layers[at];
    print_row(layer.name, name_of(layer.kind), layer.parameters.size, times[at]);
    total.forward += times[at].forward;
    total.backward += times[at].backward;
  }
  print_row("total", "", layout.size(), total);
  const auto bits = 2.0 * 8 * sizeof(float) * static_cast<double>(layout.size());
  fmt::print("\nA pull and a push take as long as this compute at {:.0f} Mbit for each worker.\n",
             bits / (total.forward + total.backward).count() / 1e6);
}

int profile(const profile_arguments& arguments) {
  const auto model = model_of(arguments);
  const auto times = time_layers(model, arguments.batch_size(), arguments.thread_count());
  if (arguments.json) {
    print_json(arguments, model.layout, times);
  } else {
    print_table(model.layout, times);
  }
  return 0;
}

}  // namespace

command profile_command() {
  const auto to = std::make_shared<profile_arguments>();
  return {
      "profile",
      "Time a model's layers on this machine",
      "covey profile vgg16s --batch 16",
      {{"MODEL", "", "A built-in model or an .onnx file", &to->model, true},
       {"--input", "SHAPE", "A sample's, such as 3x224x224 (default: the model's own)", &to->input},
       {"--batch", "N", "Samples in a step (default: 32)", &to->batch, false, 1 << 16},
       {"--threads", "N", "Threads for compute (default: 1)", &to->threads},
       {"--json", "", "Print the table as JSON", &to->json}},
      [to] { return profile(*to); }};
}

}  // namespace covey
