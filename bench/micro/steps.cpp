// Runs SGD steps on one learner, with no cluster around it, for comparisons with PyTorch.

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "core/engine/executor.hpp"
#include "core/error.hpp"
#include "core/graph/model.hpp"
#include "core/graph/onnx_export.hpp"
#include "core/graph/safetensors.hpp"
#include "core/maths/random.hpp"
#include "core/onnx/model_bytes.hpp"
#include "core/optimize/optimizer.hpp"

namespace covey {
namespace {

struct arguments {
  model_request model;
  std::vector<std::size_t> input;
  std::size_t batch = 32;
  int threads = 1;
  std::size_t steps = 20;
  optimizer_settings descent{.kind = optimizer_kind::sgd, .rate = 0.01};
  std::string inputs;
  std::string labels;
  std::string out;
};

/// The file's entries, or without a file `count` that `draw` makes up.
template <class T, class Draw>
std::vector<T> entries(const std::string& file, std::size_t count, const Draw& draw) {
  std::vector<T> values(file.empty() ? count : std::filesystem::file_size(file) / sizeof(T));
  if (values.empty() || values.size() % count != 0)
    throw input_error("{} holds no whole number of batches of {} values", file, count);
  if (file.empty())
    std::ranges::generate(values, draw);
  else if (!std::ifstream(file, std::ios::binary)
                .read(reinterpret_cast<char*>(values.data()), std::ssize(values) * sizeof(T)))
    throw input_error("cannot read {}", file);
  return values;
}

/// Batches that repeat once they are used up.
class feed {
public:
  feed(const arguments& given, const graph& model)
      : input_count_(given.batch * model.input.size()),
        label_count_(model.task == task_kind::next_token   ? input_count_
                     : model.task == task_kind::regression ? given.batch * model.classes
                                                           : given.batch) {
    random_stream random(0, purpose::sampling);
    const auto real = [&] { return static_cast<float>(random.uniform()); };
    const auto label = [&] { return static_cast<std::int32_t>(random.below(model.classes)); };
    inputs_ = model.task == task_kind::next_token
                  ? entries<float>(given.inputs, input_count_, label)
                  : entries<float>(given.inputs, input_count_, real);
    if (model.task == task_kind::regression)
      targets_ = entries<float>(given.labels, label_count_, real);
    else
      labels_ = entries<std::int32_t>(given.labels, label_count_, label);
  }

  batch at(std::size_t step) const {
    const auto part = [&](const auto& all, std::size_t count) {
      return all.empty() ? std::span(all)
                         : std::span(all).subspan(step * count % all.size(), count);
    };
    return {part(inputs_, input_count_), part(labels_, label_count_), part(targets_, label_count_)};
  }

private:
  std::size_t input_count_;
  std::size_t label_count_;
  std::vector<float> inputs_;
  std::vector<std::int32_t> labels_;
  std::vector<float> targets_;
};

trainable_model load(const arguments& given) {
  auto request = given.model;
  if (!given.input.empty()) request.input = {given.input[0], given.input[1], given.input[2]};
  if (request.name.ends_with(".onnx")) request.file = read_model_file(request.name);
  auto loaded = load_model(request, 0);
  for (const auto& lines : {loaded.warnings, safetensors_gaps(loaded.model)})
    for (const auto& line : lines) fmt::print(stderr, "warning: {}\n", line);
  return loaded;
}

void store(const std::filesystem::path& folder, const graph& model,
           std::span<const float> parameters, std::span<const float> statistics) {
  std::filesystem::create_directories(folder);
  const auto write = [&](const char* name, const std::string& bytes) {
    if (!(std::ofstream(folder / name, std::ios::binary) << bytes << std::flush))
      throw input_error("cannot write {}", (folder / name).string());
  };
  const auto onnx = export_onnx(model, parameters, statistics);
  if (!onnx.weights.empty()) write(onnx_weights_file, onnx.weights);
  write("model.onnx", onnx.model);
  write("model.safetensors", export_safetensors(model, parameters, statistics));
}

/// Not from `getrusage`, whose figure starts at that of the parent process.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

void run(const arguments& given) {
  auto start = load(given);
  const auto& model = start.model;
  if (given.steps == 0) {
    if (!given.out.empty()) store(given.out, model, start.parameters, start.statistics);
    fmt::print("{{\"parameters\": {}}}\n", model.layout.size());
    return;
  }
  const auto net = make_learner(model, given.batch, given.threads);
  std::ranges::copy(start.parameters, net->parameters().begin());
  start.parameters = std::vector<float>();
  std::ranges::copy(start.statistics, net->statistics().begin());

  const feed batches(given, model);
  const auto before = net->evaluate(batches.at(0));
  optimizer descent(given.descent, model.layout.size());
  layer_hooks none;
  std::vector<double> milliseconds;
  float loss = 0;
  for (std::size_t step = 0; step < given.steps; ++step) {
    const auto began = std::chrono::steady_clock::now();
    loss = net->step(batches.at(step), step, none);
    descent.begin_step(step + 1);
    descent.update(0, net->parameters(), net->gradients());
    milliseconds.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began)
            .count());
  }
  fmt::print(
      "{{\"parameters\": {}, \"fastest_ms\": {:.3f}, \"peak_mb\": {:.1f}, \"first_score\": {}, "
      "\"last_loss\": {}}}\n",
      model.layout.size(), std::ranges::min(milliseconds), peak_megabytes(),
      before.loss / static_cast<double>(before.samples),
      std::isfinite(loss) ? fmt::format("{}", loss) : "null");
  if (!given.out.empty()) store(given.out, model, net->parameters(), net->statistics());
}

int parse_and_run(int count, char** words) {
  arguments given;
  CLI::App app("Runs SGD steps. Prints the fastest step's time and the peak memory as JSON.");
  app.add_option("model", given.model.name, "A built-in name or an .onnx file")->required();
  app.add_option("--input", given.input, "Channels, height and width")->expected(3);
  app.add_option("--classes", given.model.classes);
  app.add_option("--hidden", given.model.hidden);
  app.add_option("--freeze", given.model.freeze);
  app.add_flag("--freeze-statistics", given.model.freeze_statistics);
  app.add_flag_callback("--bf16", [&] {
    if (!has_bf16()) throw input_error("this processor has no bf16");
    given.model.precision = precision_kind::bf16;
  });
  app.add_flag_callback("--next-token", [&] { given.model.task = task_kind::next_token; });
  app.add_flag_callback("--regression", [&] { given.model.task = task_kind::regression; });
  app.add_option("--batch", given.batch);
  app.add_option("--threads", given.threads);
  app.add_option("--steps", given.steps, "With 0, the model is only loaded and exported");
  app.add_option("--rate", given.descent.rate);
  app.add_option("--inputs", given.inputs, "Raw float32 batches; else random ones");
  app.add_option("--labels", given.labels, "Raw int32 labels, or float32 targets");
  app.add_option("--out", given.out, "A folder for model.onnx and model.safetensors");
  CLI11_PARSE(app, count, words);
  run(given);
  return 0;
}

}  // namespace
}  // namespace covey

int main(int count, char** words) {
  try {
    return covey::parse_and_run(count, words);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
