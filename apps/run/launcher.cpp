#include "apps/run/launcher.hpp"

#include <fmt/core.h>

#include <utility>

#include "apps/run/node_line.hpp"
#include "apps/terminal.hpp"

namespace covey {
namespace {

void announce(const topology& cluster, const endpoint& address) {
  if (!is_loopback(address.host) && !cluster.tls) {
    say(fmt::format("warning: {} is open to the network, unencrypted and with no authentication",
                    to_string(address)));
  }
  for (const auto& node : cluster.nodes) {
    if (node.launch == launch_kind::join) {
      say("Waiting for: " + join_line(cluster, node, address));
    } else if (node.launch == launch_kind::ssh) {
      say(fmt::format("Starting node \"{}\" on {} through ssh.", node.name, node.host));
    }
  }
}

}  // namespace

launcher::launcher(topology cluster)
    : cluster_(std::move(cluster)),
      listener_(listen_on(cluster_.listen)),
      address_(local_endpoint(listener_.get())),
      actors_(2, {cluster_.tls, cluster_.timeout, warn}) {
  catch_signals();
}

void launcher::supervise(const job_control& job, const std::function<void()>& interrupted,
                         const std::function<bool(std::chrono::milliseconds)>& ends_within) {
  announce(cluster_, address_);
  const auto abort_on_error = [&](auto action) {
    try {
      action();
    } catch (const std::exception& error) {
      job.abort(failure{error.what()});
    }
  };
  abort_on_error([&] {
    for (const auto& node : cluster_.nodes) nodes_.launch(actors_, cluster_, node, address_);
  });
  bool aborted = false;
  while (!ends_within(std::chrono::milliseconds(50))) {
    if (signal_caught() && !std::exchange(aborted, true)) {
      interrupted();
      job.abort(std::nullopt);
    }
    if (const auto death = nodes_.next_exit()) job.report_exit(*death);
    abort_on_error([&] { nodes_.restart_due(); });
  }
  clear_progress();
}

}  // namespace covey
