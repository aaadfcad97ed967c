#include "actors/worker/script_worker.hpp"

#include "actors/worker/worker_client.hpp"
#include "core/maths/sha256.hpp"
#include "core/sync/worker/lockstep_session.hpp"

namespace covey {
namespace {

constexpr seconds time_for_the_coordinator{600};
constexpr seconds time_to_dial{5};

socket_handle dial_patiently(const join_options& options) {
  const auto address = parse_endpoint(options.address);
  const auto deadline = now() + time_for_the_coordinator;
  for (bool first = true;; first = false) {
    try {
      return dial(address, time_to_dial);
    } catch (const std::runtime_error& error) {
      if (now() > deadline || !options.state) throw;
      if (first && options.warn)
        options.warn(fmt::format("{}; trying again for ten minutes", error.what()));
    }
    options.poll();
    std::this_thread::sleep_for(poll_interval);
  }
}

}  // namespace

script_worker::script_worker(join_options options) : options_(std::move(options)) {
  link_policy links;
  if (!options_.tls.empty()) links.tls = std::make_shared<credentials>(options_.tls, options_.name);
  auto socket = dial_patiently(options_);
  actors_ = std::make_unique<runtime>(1, std::move(links));
  connection_ = std::make_unique<script_connection>(*actors_, std::move(socket), options_);
}

script_worker::~script_worker() = default;

const worker_assignment& script_worker::task() const { return connection_->client().task(); }

std::shared_ptr<const std::string> script_worker::introduce(script_report report,
                                                            std::span<const std::byte> weights,
                                                            std::span<const std::byte> constants) {
  report_ = std::move(report);
  report_.weights = {sha256_hex(weights), weights.size()};
  report_.constants = {sha256_hex(constants), constants.size()};
  auto others =
      connection_->introduce(report_, {{report_.weights, weights}, {report_.constants, constants}});
  if (task().settings.offline > seconds::zero() && options_.state) {
    if (others) constants = std::as_bytes(std::span(*others));
    constants_.assign(constants.begin(), constants.end());
    report_.constants = {sha256_hex(constants_), constants_.size()};
  }
  return others;
}

bool script_worker::start(staged_tensors& tensors, std::span<float> staging) {
  auto& client = connection_->client();
  auto saved = client.load_state();
  const auto total_steps = client.join_rounds(
      report_.manifest,
      {std::max<std::uint64_t>(report_.samples, 1), report_.weights.sha256, {}, saved.has_value()});
  if (!total_steps) {
    connection_->check_end();
    return false;
  }
  store_.emplace(task().settings, report_.manifest, tensors, staging);
  open_session(*total_steps);
  if (saved) session_->restore(std::move(*saved));
  return begin_step();
}

void script_worker::open_session(std::uint64_t total_steps) {
  auto& client = connection_->client();
  auto settings = task().settings;
  settings.optimizer.total_steps = total_steps_ = total_steps;
  auto options = client.options();
  options.samples = std::max<std::uint64_t>(report_.samples, 1);
  options.keeps_void_steps = true;
  if (offline_) options.offline = offline_->position;
  session_ =
      make_session(settings, report_.manifest, *store_, client.inbox(), client, std::move(options));
  offline_.reset();
  note_pace();
}

bool script_worker::begin_step() {
  do {
    if (offline_) await_coordinator(offline_->position.job_step < total_steps_);
    if (offline_ || session_->begin_step()) return true;
  } while (go_offline());
  connection_->check_end();
  store_->roll_back();
  return false;
}

bool script_worker::step() {
  ++steps_;
  lowest_pushed_.reset();
  if (offline_) {
    offline_->position.count_step();
  } else {
    note_pace();
    if (!task().settings.averages_gradients) session_->end_step(1, 0);
  }
  return begin_step();
}

/// The inbox has closed. False if there is nothing to return to.
bool script_worker::go_offline() {
  const auto position = session_->position();
  if (!position || !options_.state || !connection_->client().may_train_offline() ||
      connection_->exit().kind != node_exit_kind::lost) {
    return false;
  }
  const auto limit = task().settings.offline;
  if (options_.warn) {
    options_.warn(fmt::format("{}; training on and dialling again, for {:g} s at most",
                              connection_->exit().error.value_or(failure{}).reason, limit.count()));
  }
  session_.reset();
  store_->drop_correction();
  std::packaged_task<rejoined(std::stop_token)> dialling(
      std::bind_front(&script_worker::rejoin, this, task(), now() + limit));
  offline_ = {*position, dialling.get_future(), std::jthread(std::move(dialling))};
  return true;
}

/// Runs on a thread of its own, and so never calls the script. A coordinator refuses the worker
/// until it has noticed the loss too, so no error but the last counts.
script_worker::rejoined script_worker::rejoin(const worker_assignment& task, instant deadline,
                                              const std::stop_token& stop) const {
  auto options = options_;
  if (options.tls.empty()) options.name = task.name;
  options.rank = task.rank;
  options.poll = [&] {
    if (stop.stop_requested() || now() > deadline)
      throw std::runtime_error("the run has not begun");
  };
  const auto connect = [&](bool only_asks) {
    options.only_asks = only_asks;
    return std::make_unique<script_connection>(
        *actors_, dial(parse_endpoint(options.address), time_to_dial), options);
  };
  for (;; std::this_thread::sleep_for(2 * poll_interval)) {
    try {
      // It only asks first, since a worker that leaves again would end a new run.
      if (connect(true)->client().task().run != task.run) break;
      auto made = connect(false);
      made->introduce(report_, {{report_.constants, constants_}});
      const auto total_steps = made->client().join_rounds(
          report_.manifest, {std::max<std::uint64_t>(report_.samples, 1), "", {}, true, true});
      if (!total_steps) throw std::runtime_error("the run has ended");
      made->client().inbox().poll_while_waiting(options_.poll, poll_interval);
      return {std::move(made), *total_steps};
    } catch (const std::runtime_error& error) {
      if (!stop.stop_requested() && now() < deadline) continue;
      throw std::runtime_error(fmt::format(
          "lost the coordinator, and could not return within {:g} s (strategy.offline_seconds): {}",
          task.settings.offline.count(), error.what()));
    }
  }
  throw std::runtime_error(
      fmt::format("lost the coordinator, and {} now has another run; a run goes on with --resume",
                  options.address));
}

/// Opens a new session once the coordinator is back. Returns before that only if the script
/// `may_step`.
void script_worker::await_coordinator(bool may_step) {
  const auto patience = may_step ? std::chrono::milliseconds(0) : poll_interval;
  while (offline_->connection.wait_for(patience) != std::future_status::ready) {
    if (may_step) return;
    options_.poll();
  }
  auto [made, total_steps] = offline_->connection.get();
  connection_ = std::move(made);
  open_session(total_steps);
  if (options_.warn) options_.warn("the coordinator is back, and gets what was trained meanwhile");
}

void script_worker::push_gradients(std::size_t layer) try {
  auto& sync = dynamic_cast<lockstep_session&>(*session_);
  if (!lowest_pushed_) {
    lowest_pushed_ = 0;
    if (!sync.begin_step()) return;
    lowest_pushed_ = sync.layers();
    sync.after_forward(0);
  }
  while (*lowest_pushed_ > layer) sync.after_backward(--*lowest_pushed_);
} catch (const step_interrupted&) {
  lowest_pushed_ = 0;  // They all leave once the backward pass is over.
}

gradient_outcome script_worker::average_gradients() {
  lowest_pushed_.reset();
  return dynamic_cast<lockstep_session&>(*session_).average_gradients(1);
}

bool script_worker::log(std::vector<named_figure> figures) const {
  if (left_ || !connection_->is_open()) return false;
  connection_->client().send(message(script_log{job_step(), std::move(figures)}));
  return true;
}

void script_worker::finish() {
  while (session_ || offline_) {
    if (offline_) await_coordinator(false);
    note_pace();
    session_->finish();
    if (!go_offline()) break;
  }
  connection_->check_end();
  if (store_) store_->roll_back();
}

void script_worker::note_pace() {
  connection_->client().note_pace(session_->median_step(), session_->profiling_time(), steps_);
}

void script_worker::leave(const std::string& reason) {
  left_ = true;
  if (offline_) offline_->dialler = {};
  connection_->leave(reason);
}

}  // namespace covey
