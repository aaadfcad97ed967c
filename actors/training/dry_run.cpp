#include "actors/training/dry_run.hpp"

#include <algorithm>
#include <utility>

#include "actors/shell.hpp"
#include "actors/training/job_model.hpp"
#include "actors/training/roster.hpp"

namespace covey {
namespace {

enum class cue_kind : std::uint8_t { tick, abort, casualty };

struct command {
  cue_kind kind = cue_kind::tick;
  failure cause;
};

}  // namespace
}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::command)

namespace covey {
namespace {

using dry_run_actor = link_owner::extend<caf::reacts_to<command>>;

constexpr std::chrono::milliseconds cue_interval{100};

class dry_run {
public:
  dry_run(dry_run_actor::pointer self, training_job job,
          std::function<void(const std::string&)> note, std::promise<dry_run_outcome> promise)
      : self_(self),
        job_(std::move(job)),
        note_(std::move(note)),
        promise_(std::move(promise)),
        roster_(job_),
        deadline_(now() + job_.cluster.timeout) {
    for (const auto& spec : job_.cluster.nodes) outcome_.nodes.push_back({spec});
  }

  void handle(received& mail) {
    if (auto* from = roster_.find(mail.from)) {
      try {
        dispatch(*this, *from, mail.content);
      } catch (const protocol_error& error) {
        on(*from, failure_of(error));
      }
    } else if (const auto* greeting = std::get_if<hello>(&mail.content)) {
      greet(mail.from, *greeting);
    } else {
      mail.from.close();
    }
    advance();
  }

  void handle(const link_lost& loss) {
    if (auto* from = roster_.find(loss.from)) on(*from, failure{loss.reason});
    advance();
  }

  void handle(const command& news) {
    if (news.kind == cue_kind::tick) self_->delayed_send(self_, cue_interval, news);
    if (news.kind == cue_kind::abort) part(news.cause);
    if (news.kind == cue_kind::casualty) {
      for (auto& node : outcome_.nodes) {
        const auto named = fmt::format("node \"{}\"", node.spec.name);
        if (news.cause.reason.find(named) != std::string::npos) blame(node, news.cause);
      }
    }
    advance();
  }

  void on(seat& worker, data_report& report) { finding_of(worker).data = worker.data = report; }
  void on(seat&, const node_report&) {}
  void on(seat& node, const stop_reply&) { roster_.vacate(node); }

  void on(seat& worker, const worker_ready& ready) {
    finding_of(worker).step = ready.step;
    worker.connection.send(stop{});  // Which frees its memory for the next one.
    worker.ready = ready;
  }

  void on(seat& node, const failure& cause) {
    if (!node.ready) blame(finding_of(node), cause);
    roster_.vacate(node);
  }

private:
  node_finding& finding_of(const seat& node) {
    return *std::ranges::find(outcome_.nodes, node.spec.name,
                              [](const auto& each) { return each.spec.name; });
  }

  void blame(node_finding& node, const failure& cause) const {
    if (!node.trouble && !parting_) node.trouble = cause;
  }

  void greet(const link& from, const hello& greeting) {
    if (roster_.dealt() || parting_) return from.send(refusal{"the job is only being checked"});
    const auto answer = roster_.admit(from, greeting);
    if (const auto* refused = std::get_if<refusal>(&answer)) {
      note_(fmt::format("refused a node at {}: {}", from.meter().remote.host, refused->reason));
      return from.send(*refused);
    }
    auto& found = finding_of(*std::get<seat*>(answer));
    found.version = greeting.version;
    found.trouble.reset();
  }

  void advance() try {
    if (!parting_ && !roster_.dealt()) gather();
    if (!parting_ && roster_.dealt() && !outcome_.model) agree_on_model();
    if (!parting_ && outcome_.model) time_next_worker();
    if (parting_ && (roster_.empty() || now() > deadline_) && !std::exchange(finished_, true)) {
      promise_.set_value(std::move(outcome_));
      self_->quit();
    }
  } catch (const std::exception& error) {
    part(failure_of(error));
  }

  void gather() {
    std::vector<node_finding*> missing;
    for (auto* group : {&roster_.workers(), &roster_.shards()}) {
      for (const auto& node : *group) {
        if (node.connection || finding_of(node).trouble) continue;
        if (node.launched() || now() < deadline_) return;
        missing.push_back(&finding_of(node));
      }
    }
    for (auto* node : missing) {
      blame(*node, {fmt::format("it has not joined within {:g} s", job_.cluster.timeout.count())});
    }
    roster_.deal_shares();
    for (const auto& worker : roster_.workers()) {
      if (worker.connection) worker.connection.send(roster_.assignment_for(worker, false));
    }
  }

  void agree_on_model() {
    const auto loading = [](const seat& worker) { return worker.connection && !worker.data; };
    if (std::ranges::any_of(roster_.workers(), loading)) return;
    auto own = roster_.own_holdings();
    const auto holders = roster_.holders(own);
    if (holders.empty()) return part(std::nullopt);
    outcome_.model = model_for(job_, holders);
    if (!own) return;
    own->conform(outcome_.model->order.terms);
    outcome_.own_data = own->report();
  }

  void time_next_worker() {
    const auto& workers = roster_.workers();
    const auto next = std::ranges::find_if(workers, [](auto& each) { return !!each.connection; });
    if (next == workers.end()) return part(std::nullopt);
    if (std::exchange(timed_, &*next) != &*next) roster::send_model(*next, outcome_.model->order);
  }

  void part(const std::optional<failure>& cause) {
    if (std::exchange(parting_, true)) return;
    outcome_.cause = cause;
    deadline_ = now() + job_.cluster.timeout;
    for (auto* group : {&roster_.workers(), &roster_.shards()}) {
      for (const auto& node : *group) {
        if (node.connection && !node.ready) node.connection.send(stop{});
      }
    }
  }

  dry_run_actor::pointer self_;
  training_job job_;
  std::function<void(const std::string&)> note_;
  std::promise<dry_run_outcome> promise_;
  roster roster_;
  instant deadline_;  ///< For joining, and then for leaving.
  dry_run_outcome outcome_;
  const seat* timed_ = nullptr;
  bool parting_ = false;
  bool finished_ = false;
};

}  // namespace

dry_run_handle start_dry_run(runtime& actors, training_job job, socket_handle listener,
                             std::function<void(const std::string&)> note) {
  const auto promise = std::make_shared<std::promise<dry_run_outcome>>();
  auto outcome = promise->get_future();
  const auto handle =
      actors.system().spawn([job = std::move(job), note = std::move(note),
                             promise](dry_run_actor::pointer self) -> dry_run_actor::behavior_type {
        const auto state = std::make_shared<dry_run>(self, job, note, std::move(*promise));
        state->handle(command{});
        return {[=](received& mail) { state->handle(mail); },
                [=](const link_lost& loss) { state->handle(loss); },
                [=](const command& news) { state->handle(news); }};
      });
  accept_links(actors.system(), std::move(listener), handle);
  const auto sender = [handle](cue_kind kind) {
    return [handle, kind](failure cause) {
      caf::anon_send(handle, command{kind, std::move(cause)});
    };
  };
  return {std::move(outcome), sender(cue_kind::abort), sender(cue_kind::casualty)};
}

}  // namespace covey
