#include <fmt/core.h>

#include <atomic>

#include "apps/pipeline/request_queue.hpp"
#include "apps/pipeline/running.hpp"
#include "apps/serve/http_server.hpp"
#include "apps/terminal.hpp"
#include "core/environment.hpp"

namespace covey {
namespace {

class serving : public pipeline_logger {
public:
  serving(const inference_job& request, std::shared_ptr<request_queue> queue, run_history& history)
      : pipeline_logger(request, history), queue_(std::move(queue)) {
    const auto& model = *request.job.model;
    server_ = std::make_unique<inference_server>(
        request.server,
        served_model{request.served_name, model.inputs(), model.outputs(),
                     [this] { return ready_.load(); },
                     [this](auto inputs) { return queue_->ask(std::move(inputs)); }});
    ready_message_ =
        fmt::format("Serving \"{}\" at http{}://{}", request.served_name,
                    request.server.certificate.empty() ? "" : "s", to_string(server_->address()));
  }

  ~serving() override {
    queue_->close();
    stop();
  }

  void running() override {
    ready_ = true;
    if (!ready_message_.empty()) say(std::exchange(ready_message_, {}));
  }

  void finished(item_result&& result) override {
    count(result, false);
    queue_->answer(std::move(result));
  }

  /// Returns once the requests that are under way have their answers.
  void stop() {
    ready_ = false;
    server_.reset();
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
  request.server.token = environment_variable(token_variable);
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
