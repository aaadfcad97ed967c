#include <algorithm>

#include "actors/training/coordinator.hpp"

// Who takes part in a run: nodes that come, and nodes that go.

namespace covey {

void coordinator::greet(const link& from, const hello& greeting) {
  if (phase_ >= phase::scoring) return outcome_.lost_shard ? from.close() : from.send(stop{});
  auto answer = roster_.admit(from, greeting);
  const auto address = from.meter().remote.host;
  if (const auto* refused = std::get_if<refusal>(&answer)) {
    observer_.noted(fmt::format("refused a node at {}: {}", address, refused->reason));
    return from.send(*refused);
  }
  auto& place = *std::get<seat*>(answer);
  inspector_.add_node(place.spec, from);
  if (place.spec.launch == launch_kind::join) {
    observer_.noted(fmt::format("node \"{}\" joined from {}", place.spec.name, address));
  }
  if (greeting.has_data && job_.data.holds_out_test && !job_.data.source.empty() &&
      !job_.default_data) {
    observer_.noted(fmt::format(
        "warning: it brings its own data, but without data.test the model is scored on {}",
        job_.data.source));
  }
  if (roster_.dealt()) return place.works() ? assign(place) : void();
  if (!roster_.full()) return;
  roster_.deal_shares();
  for (auto& worker : roster_.workers()) assign(worker);
}

void coordinator::assign(seat& worker) {
  worker.connection.configure(job_.cluster.limits(coordinator_name, worker.spec.name), registry_,
                              0);
  worker.connection.send(roster_.assignment_for(worker, phase_ < phase::training));
}

/// A new run waits for all its nodes. A resumed one gives those that were there the timeout to
/// come back, and those that are being launched as long as they take.
bool coordinator::gathered() {
  if (!std::ranges::all_of(roster_.shards(), [](auto& s) { return !!s.connection; })) return false;
  const bool patient = elapsed() < job_.cluster.timeout;
  std::uint32_t ready = 0;
  for (const auto& worker : roster_.workers()) {
    if (worker.ready) {
      ++ready;
    } else if (worker.connection || !job_.resumed) {
      return false;
    } else {
      const bool launching = worker.spec.launch != launch_kind::join && worker.incarnation == 0;
      const bool was_present = job_.resumed->manifest.workers.size() > worker.index &&
                               job_.resumed->manifest.workers[worker.index].present;
      if ((launching && !launch_failed_) || (patient && (launching || was_present))) return false;
    }
  }
  return ready >= roster_.quorum();
}

void coordinator::on(seat& worker, const worker_ready& ready) {
  if (!model_ || !worker.data || worker.ready) throw protocol_error("it was ready out of turn");
  if (ready.samples == 0) throw protocol_error("it has no samples");
  worker.ready = ready;
  worker.samples = ready.samples;
  worker.failed = false;
  if (phase_ < phase::training && roster_.saved_stamp(worker) != 0 && !ready.restored) {
    observer_.noted(fmt::format("warning: worker \"{}\" has lost its state, and joins as a new one",
                                worker.spec.name));
  }
  if (phase_ != phase::training) return;
  induct(worker);
  observer_.joined({worker.spec.name, committed_.step, elapsed()});
  follow(rounds_->join(
      worker.index,
      {.samples = ready.samples, .step = ready.step, .incarnation = worker.incarnation}));
}

void coordinator::induct(seat& worker) {
  worker.training = true;
  caf::anon_send(shard_, received{worker.connection, attach{worker.index, worker.incarnation}});
  worker.connection.send(roster_.start_for(worker));
}

void coordinator::handle(const link_lost& loss) {
  auto* from = roster_.find(loss.from);
  if (from == nullptr) return;
  guarded(nullptr, [&] {
    if (phase_ == phase::parting) return roster_.vacate(*from);
    if (phase_ == phase::gathering && !roster_.dealt()) {
      observer_.noted(fmt::format("node \"{}\" has left again", from->spec.name));
      return roster_.vacate(*from);
    }
    from->works() ? drop(*from, loss.reason) : lose_server(*from, loss.reason);
  });
}

void coordinator::handle(const casualty_report& report) {
  if (phase_ >= phase::training) return;  // Its link tells the rest.
  if (!job_.resumed || report.cause.bad_input) return handle(abort_request{report.cause});
  launch_failed_ = true;
  observer_.noted("warning: " + report.cause.reason);
}

/// Workers that fail by themselves do not come back, so if they alone break the quorum, the job is
/// at fault and there is nothing to wait for.
void coordinator::on(seat& worker, const failure& cause) {
  worker.failed = worker.failed || worker.training;  // A newcomer with bad data ends nothing.
  const auto sound = std::ranges::count(roster_.workers(), false, &seat::failed);
  if (phase_ < phase::training ||
      (phase_ == phase::training && worker.training && sound < roster_.quorum())) {
    vacate(worker);
    return end_early(
        failure{fmt::format("worker \"{}\": {}", worker.spec.name, cause.reason), cause.bad_input});
  }
  drop(worker, cause.reason);
}

void coordinator::on(shard_at, const rejection& fault) {
  if (phase_ != phase::training || fault.rank >= roster_.workers().size()) return;
  auto& worker = roster_.worker(fault.rank);
  if (worker.training && worker.incarnation == fault.incarnation) on(worker, failure{fault.reason});
}

void coordinator::vacate(seat& worker) {
  roster_.vacate(worker);
  poll_.lose(worker.index);
  if (checkpoints_) checkpoints_->lose(worker);
}

void coordinator::drop(seat& worker, const std::string& reason) {
  const bool took_part = worker.training;
  vacate(worker);
  if (phase_ > phase::training) return;
  if (!took_part) {
    return observer_.noted(fmt::format("node \"{}\" has left again: {}", worker.spec.name, reason));
  }
  observer_.left({worker.spec.name, committed_.step, elapsed()}, reason);
  follow(rounds_->leave(worker.index));
}

void coordinator::follow(round_change change) {
  if (change == round_change::rerun) {
    time_.open(now());
    tell_shards(rounds_->order());
    send_plans();
  } else if (change == round_change::pause) {
    observer_.paused(committed_.step, rounds_->present(), roster_.quorum());
  }
}

/// The server may be dead, which this node will learn within the timeout. Only if it is not, is
/// the worker to blame.
void coordinator::on(seat& worker, const shard_lost& loss) {
  if (worker.stranded) return;
  worker.stranded = {now() + 1.5 * job_.cluster.timeout, loss.reason};
}

void coordinator::drop_stranded() {
  for (auto& worker : roster_.workers()) {
    if (worker.stranded && now() > worker.stranded->first) {
      drop(worker, std::string(worker.stranded->second));
    }
  }
}

void coordinator::lose_server(seat& server, const std::string& reason) {
  roster_.vacate(server);
  if (phase_ == phase::gathering) return;
  if (!outcome_.cause && !scores_->reached()) {
    outcome_.lost_shard = {{server.spec.name, committed_.step, elapsed()}, reason};
    outcome_.cause = {fmt::format("server \"{}\" is lost: {}", server.spec.name, reason)};
    outcome_.end = run_end::failure;
  }
  part();  // Its share of the last model is gone with it.
}

}  // namespace covey
