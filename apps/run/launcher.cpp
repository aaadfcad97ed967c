#include "apps/run/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "apps/run/node_line.hpp"
#include "apps/terminal.hpp"
#include "core/environment.hpp"
#include "core/resources.hpp"

namespace covey {
namespace {

/// For a script to print its traceback.
constexpr seconds time_to_report_a_failure{3};

void announce(const topology& cluster, const endpoint& address, bool scripts) {
  if (!is_loopback(address.host) && !cluster.tls) {
    say(fmt::format("warning: {} is open to the network, unencrypted and with no authentication",
                    to_string(address)));
  }
  for (const auto& node : cluster.nodes) {
    if (node.launch == launch_kind::join) {
      const bool script = scripts && node.role == node_role::worker;
      auto any = node;
      if (script && !node.named) any.name = "SITE";
      say("Waiting for: " + join_line(cluster, any, address) + (script ? " -- python SCRIPT" : ""));
    } else if (node.launch == launch_kind::ssh) {
      say(fmt::format("Starting node \"{}\" on {} through ssh.", node.name, node.host));
    }
  }
}

/// Left to itself, PyTorch would take every core in each script.
script_place place_of(const topology& cluster, const node_spec& node, std::uint32_t rank,
                      const endpoint& address) {
  script_place place{to_string(from_this_machine(address)), node.name, rank,
                     cluster.count(node_role::worker), cluster.tls ? cluster.tls->folder() : ""};
  if (node.threads > 0) {
    place.threads = node.threads;
  } else if (environment_variable("OMP_NUM_THREADS").empty()) {
    const std::uint32_t local = std::ranges::count_if(cluster.nodes, [](const auto& each) {
      return each.role == node_role::worker && each.launch == launch_kind::process;
    });
    if (local > 1) place.threads = std::max(1U, usable_cores() / local);
  }
  return place;
}

}  // namespace

launcher::launcher(topology cluster, script_command script)
    : cluster_(std::move(cluster)),
      script_(std::move(script)),
      listener_(listen_on(cluster_.listen)),
      address_(local_endpoint(listener_.get())),
      actors_(2, {cluster_.tls, cluster_.timeout, warn}) {
  catch_signals();
}

void launcher::supervise(const job_control& job, const std::function<void()>& interrupted,
                         const std::function<bool(std::chrono::milliseconds)>& ends_within) {
  announce(cluster_, address_, script_.for_workers);
  const auto abort_on_error = [&](auto action) {
    try {
      action();
    } catch (const std::exception& error) {
      job.abort(failure{error.what()});
    }
  };
  abort_on_error([&] {
    std::uint32_t rank = 0;
    for (const auto& node : cluster_.nodes) {
      const bool script = script_.for_workers && node.role == node_role::worker;
      if (script && node.launch == launch_kind::process) {
        nodes_.launch_script(node, script_, place_of(cluster_, node, rank, address_));
      } else {
        nodes_.launch(actors_, cluster_, node, address_);
      }
      rank += script ? 1 : 0;
    }
  });
  bool aborted = false;
  while (!ends_within(std::chrono::milliseconds(50))) {
    if (signal_caught() && !std::exchange(aborted, true)) {
      interrupted();
      job.abort(std::nullopt);
    }
    if (const auto death = nodes_.next_exit()) job.report_exit(*death);
    if (*job.wants_restarts && nodes_.revive()) *job.wants_restarts = false;
    abort_on_error([&] { nodes_.restart_due(); });
  }
  clear_progress();
}

void launcher::await_scripts(bool failed) {
  const auto interrupt_at = now() + time_to_report_a_failure;
  const auto deadline = now() + cluster_.max_wait;
  while (nodes_.runs_scripts() && !signal_caught() && !(failed && now() > interrupt_at)) {
    if (now() > deadline) {
      return warn(fmt::format(
          "gave up waiting for the scripts of {} to exit after {:g} s (cluster.max_wait)",
          fmt::join(nodes_.running_scripts(), ", "), cluster_.max_wait.count()));
    }
    const auto exit = nodes_.next_exit();
    if (exit && exit->status != 0 && !failed) warn(exit->cause.reason);
    if (!exit) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace covey
