#include <fmt/core.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "apps/pipeline/running.hpp"
#include "apps/terminal.hpp"
#include "core/environment.hpp"
#include "core/items/raw_input.hpp"
#include "core/items/table_items.hpp"

namespace covey {
namespace {

/// How long a server that is stopping waits for the model.
constexpr seconds longest_last_answer{30};

/// Turns requests into a pipeline's items, and returns each result to its caller. Results arrive in
/// the order of the items, so the oldest request is answered first. Any thread may call it.
class request_queue : public item_source {
public:
  /// Blocks. Throws `input_error` if the model refuses the inputs, and `runtime_error` after
  /// `close`.
  std::vector<tensor_value> ask(std::vector<tensor_value> inputs) {
    std::unique_lock lock(mutex_);
    if (closed_) throw std::runtime_error("the pipeline has stopped");
    unread_.push_back({std::move(inputs)});
    auto answered = waiting_.emplace_back().get_future();
    lock.unlock();
    changed_.notify_one();
    auto result = answered.get();
    if (!result.facts.error.empty()) throw input_error("{}", result.facts.error);
    return std::move(result.outputs);
  }

  void answer(item_result result) {
    const std::scoped_lock lock(mutex_);
    if (waiting_.empty()) return;
    waiting_.front().set_value(std::move(result));
    waiting_.pop_front();
  }

  std::optional<input_item> next() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !unread_.empty(); });
    if (closed_) return std::nullopt;
    auto item = std::move(unread_.front());
    unread_.pop_front();
    return item;
  }

  void close() override {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    for (auto& caller : waiting_) {
      caller.set_exception(std::make_exception_ptr(std::runtime_error("the pipeline has stopped")));
    }
    waiting_.clear();
    changed_.notify_all();
  }

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool closed_ = false;
  std::deque<input_item> unread_;
  std::deque<std::promise<item_result>> waiting_;
};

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

class serving : public pipeline_logger {
public:
  serving(const inference_job& request, std::shared_ptr<request_queue> queue, run_history& history)
      : pipeline_logger(request, history), queue_(std::move(queue)) {
    const auto& model = *request.job.model;
    const auto only_item = model.only_item();
    server_ = std::make_unique<inference_server>(
        request.server,
        served_model{request.served_name, only_item ? std::vector<tensor_spec>() : model.inputs(),
                     model.outputs(), [this] { return ready_.load(); },
                     [this, only_item](auto inputs) {
                       return queue_->ask(only_item.value_or(std::move(inputs)));
                     },
                     [&input = request.job.input](auto& raw, auto& spec) {
                       return prepared_input(raw, spec, input);
                     },
                     json_of(request.notes), column_reader_for(request),
                     !request.notes.table.empty() && !request.notes.table.is_matrix});
    if (const auto steps = describe(request.notes.preparation); !steps.empty()) {
      say(fmt::format(
          R"(The model's inputs must be {}. To have the server do that, send the parameter "prepare": true.)",
          steps));
    }
    ready_message_ = fmt::format("Serving \"{}\" at http{}://{}", request.served_name,
                                 request.server.http.certificate.empty() ? "" : "s",
                                 to_string(server_->address()));
  }

  ~serving() override {
    queue_->close();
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

  void finished(item_result&& result) override {
    count(result, false);
    queue_->answer(std::move(result));
  }

  /// Returns once the requests that are under way have their answers, or have waited too long.
  void stop() {
    ready_ = false;
    auto stopped = std::async(std::launch::async, [this] { server_.reset(); });
    if (stopped.wait_for(longest_last_answer) == std::future_status::timeout) queue_->close();
  }

private:
  std::shared_ptr<request_queue> queue_;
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
  auto request = read_inference_job(arguments);
  request.server.http.token = environment_variable(token_variable);
  auto& job = request.job;
  job.source = hub;
  job.sample = sample_of(job);
  const auto queue = std::make_shared<request_queue>();
  job.items = queue;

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
  return {"serve", "Offer a pipeline over HTTP, with the Open Inference Protocol",
          "covey serve --set model.source=model.onnx --set serve.listen=127.0.0.1:8000",
          to->around({}), [to] { return serve(*to); }};
}

}  // namespace covey
