#include "actors/worker/script_worker.hpp"

#include <thread>

#include "actors/worker/worker_client.hpp"
#include "core/maths/sha256.hpp"

namespace covey {
namespace {

using namespace std::chrono_literals;

constexpr seconds time_for_the_coordinator{600};
constexpr auto poll_interval = 100ms;

socket_handle dial_patiently(const join_options& options) {
  const auto address = parse_endpoint(options.address);
  const auto deadline = now() + time_for_the_coordinator;
  for (bool first = true;; first = false) {
    try {
      return dial(address, seconds(5));
    } catch (const std::runtime_error& error) {
      if (now() > deadline || !options.state) throw;
      if (first && options.warn)
        options.warn(fmt::format("{}; trying again for ten minutes", error.what()));
    }
    options.poll();
    std::this_thread::sleep_for(poll_interval);
  }
}

template <class Future>
bool is_ready(const Future& future, std::chrono::milliseconds within = 0ms) {
  return future.wait_for(within) == std::future_status::ready;
}

}  // namespace

script_worker::script_worker(join_options options) : options_(std::move(options)) {
  link_policy links;
  if (!options_.tls.empty()) links.tls = std::make_shared<credentials>(options_.tls, options_.name);
  auto connection = dial_patiently(options_);
  actors_ = std::make_unique<runtime>(1, std::move(links));
  const auto assigned = std::make_shared<std::promise<std::shared_ptr<worker_client>>>();
  auto client = assigned->get_future();
  const auto start_role = [assigned, state = options_.state, lingers = options_.lingers](
                              const node_context& node, message& content) {
    auto* task = std::get_if<worker_assignment>(&content);
    if (task == nullptr) throw input_error("the job does not train a script");
    task->state_folder = state.value_or(task->state_folder);
    const auto made = std::make_shared<worker_client>(node, *task);
    const auto actor = worker_client::spawn(made, [&own = *made, lingers] {
      if (!lingers || !own.ended_well()) own.leave(own.reply());
    });
    assigned->set_value(made);
    return node_role_actor{task->name, actor};
  };
  const hello introduction{.name = options_.name,
                           .has_data = true,
                           .runs_script = true,
                           .only_asks = options_.only_asks,
                           .rank = options_.rank};
  exit_ = spawn_node(actors_->system(), std::move(connection), introduction, start_role);
  // The answer, or the loss of the link, comes within the job's timeout.
  while (!is_ready(client, 10ms)) {
    if (!is_ready(exit_) || is_ready(client)) continue;
    check_end();
    throw std::runtime_error("the job is over");
  }
  client_ = client.get();
  client_->inbox().poll_while_waiting(options_.poll, poll_interval);
}

script_worker::~script_worker() { leave("its script has ended without finishing"); }

const worker_assignment& script_worker::task() const { return client_->task(); }

std::shared_ptr<const std::string> script_worker::introduce(script_report report,
                                                            std::span<const std::byte> weights,
                                                            std::span<const std::byte> constants) {
  // Parts are copied, since one may still be on its way when this call gives up.
  const auto offer = [](std::span<const std::byte> bytes) {
    return offered_file{{sha256_hex(bytes), bytes.size()}, [bytes](auto offset, auto size) {
                          const auto part = bytes.subspan(offset, size);
                          const auto copy =
                              std::make_shared<std::vector<std::byte>>(part.begin(), part.end());
                          return shared_bytes{*copy, copy};
                        }};
  };
  const std::vector files{offer(weights), offer(constants)};
  report_ = std::move(report);
  report_.weights = files[0].id;
  report_.constants = files[1].id;
  const auto model = client_->request_model(report_, files);
  if (!model) check_end();
  return model ? model->model.file : nullptr;
}

bool script_worker::start(staged_tensors& tensors, std::span<float> staging) {
  auto settings = task().settings;
  auto options = client_->options();
  options.samples = std::max<std::uint64_t>(report_.samples, 1);
  options.keeps_void_steps = true;
  auto saved = client_->load_state();
  const auto total_steps = client_->join_rounds(
      report_.manifest, {options.samples, report_.weights.sha256, {}, saved.has_value()});
  if (!total_steps) {
    check_end();
    return false;
  }
  settings.optimizer.total_steps = *total_steps;
  store_.emplace(settings, report_.manifest, tensors, staging);
  session_.emplace(settings, report_.manifest, *store_, client_->inbox(), *client_,
                   std::move(options));
  if (saved) session_->restore(std::move(*saved));
  return begin_step();
}

bool script_worker::begin_step() {
  if (session_->begin_step()) return true;
  check_end();
  store_->roll_back();
  return false;
}

bool script_worker::step() {
  ++steps_;
  lowest_pushed_.reset();
  note_pace();
  if (!task().settings.averages_gradients) session_->end_step(1, 0);
  return begin_step();
}

void script_worker::push_gradients(std::size_t layer) try {
  if (!lowest_pushed_) {
    lowest_pushed_ = 0;
    if (!session_->begin_step()) return;
    lowest_pushed_ = session_->layers();
    session_->after_forward(0);
  }
  while (*lowest_pushed_ > layer) session_->after_backward(--*lowest_pushed_);
} catch (const step_interrupted&) {
  lowest_pushed_ = 0;  // They all leave once the backward pass is over.
}

gradient_outcome script_worker::average_gradients() {
  lowest_pushed_.reset();
  return session_->average_gradients(1);
}

bool script_worker::log(std::vector<named_figure> figures) const {
  if (left_ || is_ready(exit_) || (client_->inbox().closed() && !options_.lingers)) return false;
  client_->send(message(script_log{job_step(), std::move(figures)}));
  return true;
}

void script_worker::finish() {
  if (session_) session_->finish();
  check_end();
  if (store_) store_->roll_back();
}

void script_worker::note_pace() {
  client_->note_pace(session_->median_step(), session_->profiling_time(), steps_);
}

void script_worker::leave(const std::string& reason) {
  if (std::exchange(left_, true)) return;
  client_->withdraw_files();
  // The coordinator answers by closing the link, and a silent one is given up after the timeout.
  if (!client_->inbox().closed()) {
    client_->leave(failure{reason});
  } else if (options_.lingers && client_->ended_well()) {
    client_->leave(client_->reply());
  }
  exit_.wait();
}

void script_worker::check_end() {
  if (client_ && client_->ended_well()) return;
  const auto& error = exit_.get().error;
  if (!error) return;
  if (error->bad_input) throw input_error("{}", error->reason);
  throw std::runtime_error(error->reason);
}

}  // namespace covey
