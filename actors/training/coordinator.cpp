#include <algorithm>
#include <utility>

#include "actors/training/evaluator.hpp"
#include "actors/training/roster.hpp"
#include "actors/training/shard.hpp"
#include "actors/training/training_run.hpp"
#include "core/maths/sha256.hpp"

namespace covey {
namespace {

struct tick {};

struct abort_request {
  std::optional<failure> cause;
};

}  // namespace
}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::tick)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::abort_request)

namespace covey {
namespace {

using coordinator_actor =
    link_owner::extend_with<evaluation_client>::extend<caf::reacts_to<tick>,
                                                       caf::reacts_to<abort_request>>;

constexpr std::chrono::milliseconds tick_interval{100};

/// How long nodes get to say farewell. It may have to wait behind a model on a slow link.
constexpr seconds parting_time{10};

/// Commits wait while this many models are unscored, which bounds memory and overshoot.
constexpr std::size_t max_backlog = 2;

constexpr std::size_t snapshot_window = 4 << 20;

enum class phase : std::uint8_t {
  gathering,  ///< Nodes join.
  preparing,  ///< Workers load their data, then servers open their ports.
  training,
  scoring,  ///< Nothing more is committed, and the last model awaits its score.
  parting,
};

/// Stands for the shard on this node, where other senders have a seat.
struct own_shard {};

class coordinator {
public:
  coordinator(coordinator_actor::pointer self, training_job job, run_observer& observer,
              std::promise<run_outcome> outcome)
      : self_(self),
        job_(std::move(job)),
        observer_(observer),
        promise_(std::move(outcome)),
        roster_(job_),
        scores_(job_.stop, block_map(job_.model.layout, job_.settings.servers),
                job_.settings.servers),
        evaluator_(spawn_evaluator(self->system(), job_.model, job_.tests, cancelled_, self)) {}

  void hear(received& mail) {
    if (auto* from = roster_.find(mail.from)) {
      if (from->gone) return;
      guarded(from, [&] { dispatch(*this, *from, mail.content); });
    } else if (const auto* greeting = std::get_if<hello>(&mail.content)) {
      guarded(nullptr, [&] { greet(mail.from, *greeting); });
    } else {
      mail.from.close();
    }
  }

  void hear(const link_lost& loss) {
    auto* from = roster_.find(loss.from);
    if (from == nullptr || from->gone) return;
    if (phase_ != phase::gathering) return on(*from, failure{"it is lost: " + loss.reason});
    observer_.noted(fmt::format("node \"{}\" has left again", from->spec.name));
    roster_.vacate(*from);
  }

  void hear(upward& news) {
    guarded(nullptr, [&] { dispatch(*this, own_shard{}, news.content); });
  }

  void hear(evaluated& answer) {
    if (phase_ == phase::parting) return;
    guarded(nullptr, [&] {
      const auto model = scores_.record(std::move(answer.model), answer.result);
      observer_.scored(model);
      if (scores_.reached()) {
        if (!outcome_.cause) outcome_.end = run_end::target;
        return part();
      }
      if (!std::isfinite(model.loss)) {
        end_early(failure{fmt::format("the test loss is NaN at step {}", model.step)});
      }
      advance();
    });
  }

  void hear(tick) {
    self_->delayed_send(self_, tick_interval, tick{});
    if (phase_ == phase::parting && now() > parting_deadline_) return finish();
    if (phase_ != phase::training) return;
    if (out_of_time()) rounds_->wind_down();
    guarded(nullptr, [&] {
      observer_.progressed({rounds_->step(), job_.settings.optimizer.total_steps, committed_.syncs,
                            rounds_->variance(), rounds_->theta(), roster_.wire_bytes(),
                            elapsed()});
    });
  }

  void hear(const abort_request& request) { end_early(request.cause); }

  void on(seat& from, const worker_ready& ready) {
    if (phase_ != phase::preparing) return;
    from.ready = ready;
    if (std::ranges::all_of(roster_.workers(), [](auto& w) { return !!w.ready; })) open_shards();
  }

  void on(seat& from, server_ready ready) {
    from.port = ready.port;
    if (phase_ == phase::preparing && rounds_) start_if_servers_listen();
  }

  void on(seat& from, const monitor_states& states) {
    if (phase_ != phase::training) return;
    if (const auto ruling = rounds_->on_states(from.index, states, now())) {
      for (const auto& who : rounds_->order().members) {
        roster_.worker(who.rank).connection.send(*ruling);
      }
    }
  }

  void on(seat& from, const round_report& report) {
    if (phase_ != phase::training) return;
    rounds_->on_report(from.index, report);
    advance();
  }

  void on(seat& from, update_run& update) {
    if (phase_ != phase::training) return;
    caf::anon_send(shard_, received{from.connection, std::move(update)});
  }

  void on(seat& from, schedule_change& change) {
    if (phase_ != phase::training) return;
    observer_.planned(from.spec.name, change);
    caf::anon_send(shard_, received{from.connection, std::move(change)});
  }

  void on(const auto& /*shard*/, const share_folded& folded) {
    if (phase_ != phase::training) return;
    rounds_->on_folded(folded);
    advance();
  }

  void on(seat& from, const snapshot_run& run) { collect(from.index, run); }
  void on(own_shard, const snapshot_run& run) { collect(0, run); }

  void on(seat& from, const failure& cause) {
    dismiss(from);
    end_early(failure{fmt::format("{} \"{}\": {}", from.works() ? "worker" : "server",
                                  from.spec.name, cause.reason),
                      cause.bad_input});
    if (!from.works()) part();  // Its share of the last model is gone with it.
    see_off();
  }

  void on(own_shard, const failure& cause) {
    end_early(cause);
    part();
  }

  void on(seat& from, const farewell& parting) {
    if (phase_ < phase::scoring) throw protocol_error("it left before the end");
    from.parting = parting;
    dismiss(from);
    see_off();
  }

private:
  template <class Handler>
  void guarded(seat* from, Handler handler) {
    try {
      handler();
    } catch (const protocol_error& error) {
      from != nullptr ? on(*from, failure_of(error)) : on(own_shard{}, failure_of(error));
    } catch (const std::exception& error) {
      on(own_shard{}, failure_of(error));
    }
  }

  void greet(const link& from, const hello& greeting) {
    if (phase_ != phase::gathering) return from.send(refusal{"the run has begun without it"});
    auto answer = roster_.admit(from, greeting);
    const auto address = from.meter().remote.host;
    if (const auto* refused = std::get_if<refusal>(&answer)) {
      observer_.noted(fmt::format("refused a node at {}: {}", address, refused->reason));
      return from.send(*refused);
    }
    if (const auto& spec = std::get<seat*>(answer)->spec; spec.launch == launch_kind::join) {
      observer_.noted(fmt::format("node \"{}\" joined from {}", spec.name, address));
    }
    if (greeting.has_data && job_.data.holds_out_test && !job_.data.source.empty()) {
      observer_.noted(fmt::format(
          "warning: it brings its own data, but without data.test the model is scored on {}",
          job_.data.source));
    }
    if (!std::ranges::all_of(roster_.seats(), [](auto& s) { return !!s.connection; })) return;
    phase_ = phase::preparing;
    for (const auto& worker : roster_.workers()) {
      worker.connection.configure(job_.cluster.limits(coordinator_name, worker.spec.name),
                                  interface_, 0);
      worker.connection.send(roster_.assignment_for(worker));
    }
  }

  /// Shards come second, since a rate schedule may depend on how many samples the workers have.
  void open_shards() {
    const auto initial = initial_parameters(job_.model, job_.settings.seed);
    const auto hash = sha256_hex(std::as_bytes(std::span(initial)));
    std::vector<worker_facts> facts;
    for (const auto& worker : roster_.workers()) {
      const auto ready = worker.ready.value_or(worker_ready{});
      facts.push_back({ready.samples, ready.model_hash == hash, ready.step});
    }
    job_.settings.optimizer.total_steps = planned_steps(job_.stop, facts, job_.settings.batch);
    rounds_ = std::make_unique<round_keeper>(job_.settings, job_.rounds, std::move(facts),
                                             roster_.round_trip());

    shard_ = spawn_shard(self_->system(), roster_.server_assignment_for(nullptr, rounds_->order()),
                         interface_, {}, self_);
    for (const auto& worker : roster_.workers()) {
      caf::anon_send(shard_, received{worker.connection, attach{worker.index}});
    }
    for (const auto& server : roster_.servers()) {
      const auto limits = job_.cluster.limits(coordinator_name, server.spec.name);
      server.connection.configure(limits, interface_, snapshot_window);
      server.connection.send(roster_.server_assignment_for(&server, rounds_->order()));
    }
    start_if_servers_listen();
  }

  void start_if_servers_listen() {
    if (!std::ranges::all_of(roster_.servers(), [](auto& s) { return !!s.port; })) return;
    observer_.started();
    phase_ = phase::training;
    started_ = now();
    committed_ = {.theta = rounds_->theta(), .lag = rounds_->lag()};
    for (const auto& worker : roster_.workers()) worker.connection.send(roster_.start_for(worker));
    send_plans();
  }

  void advance() {
    if (phase_ == phase::scoring && scores_.backlog() == 0) return part();
    if (phase_ != phase::training || !rounds_->complete()) return;
    if (rounds_->over()) {
      const bool early = committed_.step < job_.settings.optimizer.total_steps;
      return stop_training(early ? run_end::time : run_end::steps);
    }
    if (scores_.backlog() < max_backlog) commit();
  }

  void commit() {
    if (out_of_time()) rounds_->wind_down();
    const auto round = rounds_->commit(roster_.round_trip());
    send_plans();
    tell_shards(rounds_->order());
    committed_ = {.syncs = round.number + 1,
                  .step = round.end,
                  .theta = round.theta,
                  .lag = round.lag,
                  .residue_norm = round.residue_norm,
                  .elapsed = elapsed(),
                  .monitor_bytes = rounds_->monitor_bytes(),
                  .wire_bytes = roster_.wire_bytes()};
    if (rounds_->over() || scores_.due(round.end)) request_score();
    observer_.committed(round, committed_.elapsed);
  }

  void send_plans() {
    for (const auto& who : rounds_->order().members) {
      roster_.worker(who.rank).connection.send(rounds_->plan_for(who));
    }
  }

  void tell_shards(const message& content) {
    for (const auto& server : roster_.servers()) server.connection.send(content);
    caf::anon_send(shard_, received{{}, content});
  }

  void request_score() {
    if (scores_.expect(committed_)) tell_shards(snapshot_request{});
  }

  void collect(std::uint32_t shard, const snapshot_run& run) {
    if (auto model = scores_.receive(shard, run)) caf::anon_send(evaluator_, std::move(*model));
  }

  void end_early(const std::optional<failure>& cause) {
    if (phase_ == phase::parting || outcome_.cause) return;
    const auto end = cause ? run_end::failure : run_end::interrupt;
    outcome_.cause = cause;
    if (phase_ == phase::training) return stop_training(end);
    if (cause || phase_ != phase::scoring) outcome_.end = end;
    if (phase_ != phase::scoring) part();
  }

  void stop_training(run_end end) {
    phase_ = phase::scoring;
    outcome_.end = end;
    if (committed_.syncs > 0 || end != run_end::failure) request_score();
    send_stop(roster_.workers());
    advance();
  }

  void part() {
    if (phase_ == phase::parting) return;
    if (phase_ != phase::scoring) send_stop(roster_.workers());
    phase_ = phase::parting;
    parting_deadline_ = now() + parting_time;
    *cancelled_ = true;
    see_off();
  }

  void send_stop(std::span<seat> nodes) {
    for (const auto& node : nodes) {
      if (!node.connection || node.gone) continue;
      if (outcome_.cause)
        node.connection.send(failure{"the run failed: " + outcome_.cause->reason});
      node.connection.send(stop{});
    }
  }

  static void dismiss(seat& node) {
    node.gone = true;
    node.connection.close();
  }

  void see_off() {
    const auto absent = [](const seat& node) { return !node.connection || node.gone; };
    if (phase_ != phase::parting || !std::ranges::all_of(roster_.workers(), absent)) return;
    // Servers go last, or a worker might take their leaving for a fault.
    if (!std::exchange(servers_stopped_, true)) send_stop(roster_.servers());
    if (std::ranges::all_of(roster_.servers(), absent)) finish();
  }

  void finish() {
    if (std::exchange(finished_, true)) return;
    outcome_.pace = roster_.pace();
    outcome_.result = scores_.result();
    outcome_.wire_bytes = roster_.wire_bytes();
    if (shard_) self_->send_exit(shard_, caf::exit_reason::user_shutdown);
    self_->send_exit(evaluator_, caf::exit_reason::user_shutdown);
    promise_.set_value(std::move(outcome_));
    self_->quit();
  }

  seconds elapsed() const { return now() - started_; }
  bool out_of_time() const { return job_.stop.time && elapsed() >= *job_.stop.time; }

  coordinator_actor::pointer self_;
  training_job job_;
  run_observer& observer_;
  std::promise<run_outcome> promise_;
  roster roster_;
  scorekeeper scores_;
  std::unique_ptr<round_keeper> rounds_;
  std::shared_ptr<std::atomic<bool>> cancelled_ = std::make_shared<std::atomic<bool>>();
  evaluator_actor evaluator_;
  link_owner shard_;
  std::shared_ptr<network_interface> interface_ = std::make_shared<network_interface>();

  phase phase_ = phase::gathering;
  instant started_;
  instant parting_deadline_;
  milestone committed_;
  run_outcome outcome_;
  bool servers_stopped_ = false;
  bool finished_ = false;
};

}  // namespace

training_run start_training(runtime& actors, training_job job, socket_handle listener,
                            run_observer& observer) {
  const auto promise = std::make_shared<std::promise<run_outcome>>();
  auto outcome = promise->get_future();
  const auto handle = actors.system().spawn(
      [job = std::move(job), &observer,
       promise](coordinator_actor::pointer self) -> coordinator_actor::behavior_type {
        const auto state = std::make_shared<coordinator>(self, job, observer, std::move(*promise));
        state->hear(tick{});
        return {[=](received& mail) { state->hear(mail); },
                [=](const link_lost& loss) { state->hear(loss); },
                [=](upward& news) { state->hear(news); },
                [=](evaluated& answer) { state->hear(answer); },
                [=](tick beat) { state->hear(beat); },
                [=](const abort_request& request) { state->hear(request); }};
      });
  accept_links(actors.system(), std::move(listener), handle);
  return {std::move(outcome), [handle](std::optional<failure> cause) {
            caf::anon_send(handle, abort_request{std::move(cause)});
          }};
}

}  // namespace covey
