#include "apps/run/launcher.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <utility>

#include "apps/run/node_line.hpp"
#include "apps/terminal.hpp"

namespace covey {
namespace {

constexpr int exit_by_signal = 128;

std::atomic<int> caught_signal = 0;

/// The first signal ends the run in order. A second Ctrl-C ends the process, and the nodes follow
/// when their links close.
void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto previous = std::signal(number, [](int caught) {
      if (caught_signal.exchange(caught) == SIGINT) _exit(exit_by_signal + caught);
    });
    if (number == SIGHUP && previous == SIG_IGN) std::signal(number, SIG_IGN);  // Under nohup.
  }
}

void announce(const topology& cluster, const endpoint& address) {
  if (!is_loopback(address.host) && !cluster.tls) {
    say(fmt::format("warning: {} is open to the network, unencrypted and with no authentication",
                    to_string(address)));
  }
  for (const auto& node : cluster.nodes) {
    if (node.launch == launch_kind::join) {
      say("Waiting for: " + operator_line(cluster, node, address));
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
      actors_(2,
              {cluster_.tls, cluster_.timeout, [](const auto& text) { say("warning: " + text); }}) {
  catch_signals();
}

void launcher::supervise(const supervision& run) {
  announce(cluster_, address_);
  const auto launching = [&](auto action) {
    try {
      action();
    } catch (const std::exception& error) {
      run.cannot_launch(failure{error.what()});
    }
  };
  launching([&] {
    for (const auto& node : cluster_.nodes) nodes_.launch(actors_, cluster_, node, address_);
  });
  bool interrupted = false;
  while (!run.ended(std::chrono::milliseconds(50))) {
    if (caught_signal != 0 && !std::exchange(interrupted, true)) run.interrupted();
    if (const auto cause = nodes_.casualty()) run.casualty(*cause);
    launching([&] { nodes_.revive(); });
  }
  clear_progress();
}

int interrupt_status() { return exit_by_signal + caught_signal; }

}  // namespace covey
