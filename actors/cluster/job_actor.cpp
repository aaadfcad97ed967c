#include "actors/cluster/job_actor.hpp"

#include <algorithm>

namespace covey {
namespace {

constexpr std::chrono::milliseconds tick_interval{100};

/// A node that is lost this often, each time this soon, will not do better the next time.
constexpr std::uint32_t most_quick_losses = 5;
constexpr seconds quick_loss{15};

}  // namespace

link_opener accept_from(socket_handle listener) {
  return [socket = std::make_shared<socket_handle>(std::move(listener))](
             const caf::actor& job, const caf::actor& inspector) {
    accept_links(job.home_system(), std::move(*socket), caf::actor_cast<link_owner>(job),
                 caf::actor_cast<link_owner>(inspector));
  };
}

job_actor::job_actor(caf::scheduled_actor* self, const topology& cluster,
                     cluster_inspector inspector, std::string role, std::uint32_t first_index)
    : self_(self),
      inspector_(std::move(inspector)),
      gauge_(inspector_.registry()->add_actor(std::move(role))),
      nodes_(cluster, first_index),
      waits_(cluster.max_wait),
      time_to_launch_(cluster.time_to_launch()) {}

void job_actor::handle(received& mail) {
  auto* from = nodes_.find(mail.from);
  guarded(from, [&] {
    if (from == nullptr) {
      const auto* introduction = std::get_if<hello>(&mail.content);
      introduction != nullptr ? admit(mail.from, *introduction) : mail.from.close();
    } else if (const auto* cause = std::get_if<failure>(&mail.content)) {
      fail(*from, *cause, false);
    } else if (const auto* reply = std::get_if<stop_reply>(&mail.content)) {
      if (!from->stopping) throw protocol_error("it left before the end");
      from->reply = *reply;
      nodes_.release(*from);
    } else {
      on_message(*from, mail);
    }
  });
}

void job_actor::handle(const link_lost& loss) {
  auto* from = nodes_.find(loss.from);
  if (from != nullptr) guarded(nullptr, [&] { fail(*from, {loss.reason}, true); });
}

void job_actor::handle(const job_command& command) {
  const bool tick = std::holds_alternative<job_tick>(command);
  if (tick) caf::delayed_anon_send(caf::actor_cast<caf::actor>(self_), tick_interval, command);
  guarded(nullptr, [&] {
    if (tick) display();
    const auto* request = std::get_if<abort_request>(&command);
    aborted_ = aborted_ || request != nullptr;
    if (stopping() && aborted_) deadline_ = std::min<instant>(*deadline_, now() + time_to_abort_);
    if (stopping()) return;
    if (request != nullptr) return on_abort(request->cause);
    if (!tick) return on_process_exit(std::get<process_exit>(command));
    on_tick();
    check_waits();
  });
}

void job_actor::guarded(cluster_node* from, const std::function<void()>& handler) {
  try {
    try {
      handler();
    } catch (const protocol_error& error) {
      if (from == nullptr) throw;
      fail(*from, failure_of(error), false);
    }
    if (!stopping()) advance();
  } catch (const std::exception& error) {
    if (!stopping()) on_error(failure_of(error));
  }
  if (stopping()) continue_stopping();
}

void job_actor::admit(const link& from, const hello& introduction) {
  if (turns_away(from)) return;
  const auto answer = nodes_.admit(from, introduction, rules_);
  if (const auto* refused = std::get_if<refusal>(&answer)) {
    note(fmt::format("refused a node at {}: {}", from.meter().remote.host, refused->reason));
    last_refusal_ = refused->reason;
    return from.send(*refused);
  }
  auto& node = *std::get<cluster_node*>(answer);
  if (introduction.only_asks) return on_asked(from, node);
  if (!node.last_loss) {
    ++arrivals_;
    last_arrival_ = now();
  }
  // A site's figures are shown under its own name, unless the job has named its place.
  const bool renames = introduction.runs_script && !node.spec.named && node.spec.is_remote() &&
                       !introduction.name.empty() && introduction.name != coordinator_name;
  const auto former_name = renames ? std::exchange(node.spec.name, introduction.name) : "";
  inspector_.add_node(node.spec, from, former_name);
  if (node.spec.is_remote()) {
    note(fmt::format("node \"{}\" joined from {}", node.spec.name, from.meter().remote.host));
  }
  on_joined(node);
}

void job_actor::fail(cluster_node& node, const failure& cause, bool lost) {
  if (stopping() || node.stopping) return nodes_.release(node);
  on_failure(node, cause, lost);
  if (lost) note_loss(node, cause.reason);
}

void job_actor::note_loss(cluster_node& node, const std::string& reason) {
  const bool soon = node.last_loss && now() < *node.last_loss + quick_loss;
  node.quick_losses = soon && reason == node.trouble ? node.quick_losses + 1 : 1;
  node.last_loss = now();
  node.trouble = reason;
}

void job_actor::check_waits() {
  const auto absent = needs_absent_nodes() ? nodes_.absent() : std::vector<cluster_node*>();
  for (const auto* node : absent) {
    const auto& name = node->spec.name;
    if (node->quick_losses >= most_quick_losses) {
      return on_error({fmt::format("node \"{}\" was lost {} times in a row: {}", name,
                                   node->quick_losses, node->trouble)});
    }
    // A script may take any time to load its data before it connects.
    const bool is_prompt =
        node->spec.launch != launch_kind::join && !(rules_.scripts && node->is_worker());
    const auto since = std::max(last_arrival_, node->last_loss.value_or(last_arrival_));
    if (!is_prompt || now() < since + time_to_launch_) continue;
    const auto& cause = node->trouble.empty() ? last_refusal_ : node->trouble;
    return on_error({fmt::format("node \"{}\" was started, but has been absent for {:g} s{}{}",
                                 name, time_to_launch_.count(), cause.empty() ? "" : ": ", cause)});
  }
  const auto wait = current_wait();
  const auto verdict = waits_.check(wait, now());
  if (!wait || verdict == wait_clock::verdict::wait) return;
  if (verdict == wait_clock::verdict::remind) return note("Still waiting for " + wait->whom + ".");
  const bool explains = !absent.empty() && !last_refusal_.empty();
  on_wait_over({fmt::format("gave up waiting for {} after {:g} s (cluster.max_wait){}", wait->whom,
                            waits_.limit().count(),
                            explains ? "; a node was refused: " + last_refusal_ : "")});
}

void job_actor::send_away_for_now(const link& node) {
  if (node.protocol() == 1) return node.close();  // It dials again after any loss of its link.
  node.send(stand_by{});
  node.send(stop{});
}

void job_actor::stop_node(cluster_node& node) {
  if (!node.connection || std::exchange(node.stopping, true)) return;
  if (is_check_ && node.spec.launch == launch_kind::join) {
    return node.connection.protocol() == 1 ? nodes_.release(node)
                                           : send_away_for_now(node.connection);
  }
  if (stop_cause_) node.connection.send(failure{"the run failed: " + stop_cause_->reason});
  node.connection.send(stop{});
}

void job_actor::stop_cluster(const std::optional<failure>& cause) {
  if (stopping()) return;
  deadline_ = now() + (cause || aborted_ ? time_to_abort_ : time_to_stop_);
  stop_cause_ = cause;
  for (auto& worker : nodes_.workers()) stop_node(worker);
}

void job_actor::continue_stopping() {
  const auto left = nodes_.connected();
  // Shards stop last, or a worker might take their leaving for a fault.
  if (std::ranges::none_of(left, &cluster_node::is_worker)) {
    for (auto* shard : left) stop_node(*shard);
  }
  if (!left.empty() && now() < *deadline_) return;
  display();
  inspector_.stop();
  finish();
  self_->quit();
}

}  // namespace covey
