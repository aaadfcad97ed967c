#include "apps/run/launcher.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <utility>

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

std::string for_a_shell(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  if (std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

void announce(const topology& cluster, endpoint address) {
  if (!is_loopback(address.host)) {
    say(fmt::format("warning: {} is open to the network, unencrypted and with no authentication",
                    to_string(address)));
  }
  if (is_wildcard(address.host)) {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    address.host = name.data();
  }
  for (const auto& node : cluster.nodes) {
    if (node.launch != launch_kind::join) continue;
    say(fmt::format("Waiting for: covey node --join {} --name {}", to_string(address),
                    for_a_shell(node.name)));
  }
}

}  // namespace

launcher::launcher(topology cluster)
    : cluster_(std::move(cluster)),
      listener_(listen_on(cluster_.listen)),
      address_(local_endpoint(listener_.get())),
      actors_(2) {
  catch_signals();
}

void launcher::supervise(const supervision& run) {
  announce(cluster_, address_);
  auto address = address_;
  if (is_wildcard(address.host)) address.host = address.host == "::" ? "::1" : "127.0.0.1";
  try {
    for (const auto& node : cluster_.nodes) nodes_.launch(actors_, node, address);
  } catch (const std::exception& error) {
    run.cannot_launch(failure{error.what()});
  }
  bool interrupted = false;
  while (!run.ended(std::chrono::milliseconds(50))) {
    if (caught_signal != 0 && !std::exchange(interrupted, true)) run.interrupted();
    if (const auto cause = nodes_.casualty()) run.casualty(*cause);
  }
  show_status("");
}

int interrupt_status() { return exit_by_signal + caught_signal; }

}  // namespace covey
