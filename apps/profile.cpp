#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <iostream>

#include "apps/command.hpp"
#include "apps/terminal.hpp"
#include "core/graph/builtin.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/timing/layer_times.hpp"

namespace covey {
namespace {

struct profile_arguments {
  std::string model;
  std::optional<std::uint32_t> batch;
  std::optional<std::uint32_t> threads;
  bool json = false;

  std::size_t batch_size() const { return batch.value_or(32); }
  int thread_count() const { return static_cast<int>(threads.value_or(1)); }
};

/// That of the default data.
constexpr sample_shape input{1, 28, 28};
constexpr std::size_t classes = 10;

void print_json(const profile_arguments& arguments, const model_layout& layout,
                const std::vector<layer_profile>& times) {
  nlohmann::ordered_json report{{"model", arguments.model},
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
  std::cout << report.dump(2) << '\n';
}

void print_table(const model_layout& layout, const std::vector<layer_profile>& times) {
  const auto print_row = [](std::string_view name, std::string_view kind, std::size_t parameters,
                            const layer_profile& time) {
    fmt::print("{:<10} {:<12} {:>11} {:>9} {:>11.3f} {:>12.3f}\n", name, kind,
               format_count(parameters),
               format_bytes(static_cast<double>(parameters * sizeof(float))),
               milliseconds(time.forward), milliseconds(time.backward));
  };
  fmt::print("{:<10} {:<12} {:>11} {:>9} {:>11} {:>12}\n", "layer", "kind", "parameters", "size",
             "forward ms", "backward ms");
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
  const auto model = builtin_model({arguments.model, input, classes});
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
  return {"profile",
          "Time a model's layers on this machine",
          "covey profile vgg16s --batch 16",
          {{"MODEL", "", "A built-in model", &to->model, true},
           {"--batch", "N", "Samples in a step (default: 32)", &to->batch, false, 1 << 16},
           {"--threads", "N", "Threads for compute (default: 1)", &to->threads},
           {"--json", "", "Print the table as JSON", &to->json}},
          [to] { return profile(*to); }};
}

}  // namespace covey
