#include <fmt/core.h>

#include <atomic>

#include <future>

#include "apps/pipeline/request_queue.hpp"
#include "apps/pipeline/running.hpp"
#include "apps/terminal.hpp"
#include "core/environment.hpp"
#include "core/items/raw_input.hpp"
#include "core/items/table_items.hpp"

namespace covey {
namespace {

/// How long a server that is stopping waits for the model.
constexpr seconds longest_last_answer{30};

/// Empty unless the model names its columns.
decltype(served_model::from_columns) column_reader_for(const inference_job& request) {
  const auto& inputs = request.job.model->inputs();
  auto settings = request.job.input;
  auto& plan = settings.table.plan;
  plan = plan_of_inputs(inputs, settings);
  if (plan.empty()) {
    plan.is_matrix = true;
    for (const auto& name : settings.columns) plan.columns.push_back({name});
  }
  if (plan.empty()) return nullptr;
  return [settings, inputs](const std::vector<named_column>& columns) {
    auto values = inputs_from_columns(columns, settings, inputs);
    if (settings.preparation.normalises())
      values[0] = prepared_input(values[0], inputs[0], settings);
    return values;
  };
}

/// A language model's stages run the Open Inference Protocol's requests too.
std::vector<tensor_value> run_on_stages(const onnx_model& model, sequence_queue& sequences,
                                        std::vector<tensor_value> values) {
  named_values inputs;
  for (auto& value : values)
    inputs.push_back({model.inputs().at(inputs.size()).name, std::move(value)});
  const auto made = run_without_cache(sequences, std::move(inputs));
  std::vector<tensor_value> outputs;
  for (const auto& spec : model.outputs()) {
    const auto* value = find_value(made, spec.name);
    if (value == nullptr)
      throw std::runtime_error(fmt::format("no stage has made \"{}\"", spec.name));
    outputs.push_back(*value);
  }
  return outputs;
}

class serving : public pipeline_logger {
public:
  serving(const inference_job& request, std::shared_ptr<request_queue> queue, run_history& history)
      : pipeline_logger(request, history), queue_(std::move(queue)), language_(request.language) {
    const auto& model = *request.job.model;
    const auto only_item = model.only_item();
    server_ = std::make_unique<inference_server>(
        request.server,
        served_model{request.served_name, only_item ? std::vector<tensor_spec>() : model.inputs(),
                     model.outputs(), [this] { return ready_.load(); },
                     [this, only_item, &model](auto inputs) {
                       if (language_)
                         return run_on_stages(model, *language_->sequences, std::move(inputs));
                       return queue_->ask(only_item.value_or(std::move(inputs)));
                     },
                     [&input = request.job.input](auto& raw, auto& spec) {
                       return prepared_input(raw, spec, input);
                     },
                     json_of(request.notes), column_reader_for(request),
                     !request.notes.table.empty() && !request.notes.table.is_matrix, language_,
                     request.language_name});
    if (const auto steps = describe(request.notes.preparation); !steps.empty()) {
      say(fmt::format(
          R"(The model's inputs must be {}. To have the server do that, send the parameter "prepare": true.)",
          steps));
    }
    ready_message_ = fmt::format(
        "Serving \"{}\" at http{}://{}", language_ ? request.language_name : request.served_name,
        request.server.http.certificate.empty() ? "" : "s", to_string(server_->address()));
  }

  ~serving() override {
    give_up();
    stop();
  }

  void running() override {
    ready_ = true;
    if (!ready_message_.empty()) say(std::exchange(ready_message_, {}));
  }

  void awaits_first_item(const std::string& reason) override {
    say(fmt::format("The plan waits for the first request, since {}", reason));
    running();
  }

  void stranded(const std::string& reason) override {
    pipeline_logger::stranded(reason);
    ready_ = false;
  }

  void finished(std::vector<item_result>&& results) override {
    count(results, false);
    for (auto& result : results) queue_->answer(std::move(result));
  }

  /// Returns once the requests that are under way have their answers, or have waited too long.
  void stop() {
    ready_ = false;
    auto stopped = std::async(std::launch::async, [this] { server_.reset(); });
    if (stopped.wait_for(longest_last_answer) == std::future_status::timeout) give_up();
  }

private:
  void give_up() {
    queue_->close();
    if (language_) language_->sequences->close({"the server is stopping"});
  }

  std::shared_ptr<request_queue> queue_;
  std::shared_ptr<const language_model> language_;
  std::atomic<bool> ready_ = false;
  std::string ready_message_;
  std::unique_ptr<inference_server> server_;
};

/// The job's input, if it has one, only shows what sizes to plan for.
std::vector<tensor_value> sample_of(pipeline_job& job) {
  if (job.input.sources.empty()) return {};
  open_local_input(job);
  const auto item = job.items->next();
  return item ? item->inputs : std::vector<tensor_value>();
}

int serve(const run_arguments& arguments) {
  set_verbosity(arguments.quiet, arguments.verbose);
  auto request = read_inference_job(arguments, model_use::texts_if_possible);
  request.server.http.token = environment_variable(token_variable);
  auto& job = request.job;
  job.source = hub;
  job.sample = sample_of(job);
  const auto queue = std::make_shared<request_queue>();
  if (!job.generation) job.items = queue;

  observability watchers(request.dashboard, arguments.trace);
  serving server(request, queue, watchers.history());
  launcher nodes(job.cluster);
  auto outcome = run_pipeline(request, nodes, server, watchers, [&] {
    say("Answering the requests that are under way. Ctrl-C again gives them up.");
    server.stop();
  });
  watchers.finish();
  outcome.interrupted = false;  // A signal is the normal way to stop a server.
  return exit_status(outcome);
}

}  // namespace

command serve_command() {
  const auto to = std::make_shared<run_arguments>();
  return {"serve",
          "Offer a pipeline over HTTP, with the Open Inference Protocol or OpenAI's routes",
          "covey serve --set model.source=model.onnx --set serve.listen=127.0.0.1:8000",
          to->around({}), [to] { return serve(*to); }};
}

}  // namespace covey
