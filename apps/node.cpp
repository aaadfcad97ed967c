#include "actors/node.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <thread>
#include <utility>

#include "actors/cluster/topology.hpp"
#include "actors/training/offline_trainer.hpp"
#include "apps/command.hpp"
#include "apps/job/data_keys.hpp"
#include "apps/run/node_line.hpp"
#include "apps/run/script_node.hpp"
#include "apps/terminal.hpp"
#include "core/data/source.hpp"
#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"

namespace covey {
namespace {

using namespace std::chrono_literals;

constexpr seconds dial_timeout{5};
constexpr auto shortest_pause = 500ms;
constexpr auto longest_pause = 8000ms;

/// The coordinator keeps a lost node's place taken until it has noticed the loss too.
constexpr int timeouts_to_retry = 3;

/// For an orderly end, which takes longer only in the middle of a long step.
constexpr auto time_to_leave = 1500ms;

struct node_arguments {
  std::string join;
  std::string name;
  std::string data;
  table_dialect dialect;
  std::vector<std::string> allowed;
  std::optional<std::uint32_t> threads;
  std::optional<double> max_wait;
  std::string tls;
  std::string state;
  std::vector<std::string> required;
  std::string sent_log;
  command_line script;
  bool stay = false;
  bool launched = false;  ///< Started by a coordinator on this machine, which prints for it.
  bool over_ssh = false;

  /// Such a node lives only as long as its standard input is open.
  bool belongs_to_a_job() const { return launched || over_ssh; }
};

/// Waits for at most `time`, or for ever if that is negative.
bool input_ends_within(std::chrono::milliseconds time) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, static_cast<int>(time.count())) > 0;
}

void end_with_the_input() {
  std::thread([] {
    while (!input_ends_within(-1ms)) continue;
    std::this_thread::sleep_for(time_to_leave);
    _exit(0);
  }).detach();
}

std::string state_folder_of(const node_arguments& arguments) {
  if (!arguments.state.empty()) return arguments.state;
  if (const auto base = environment_variable("XDG_STATE_HOME"); base.starts_with('/')) {
    return base + "/covey";
  }
  const auto home = environment_variable("HOME");
  return home.empty() ? "" : home + "/.local/state/covey";
}

site_rules checked_rules(const node_arguments& arguments) {
  auto rules = rules_for(arguments.required, arguments.sent_log, state_folder_of(arguments));
  if (rules.secure && arguments.tls.empty())
    warn(
        "without --tls nothing vouches for the other sites' keys, so a coordinator that forges "
        "them could read this site's updates");
  if (rules.requires_any() && !rules.sent_log.empty())
    say(fmt::format("What is sent is logged in {}.", rules.sent_log));
  return rules;
}

/// A job that listens on every interface is dialled at the address from which its ssh came.
endpoint find_coordinator(const node_arguments& arguments) {
  auto address = parse_endpoint(arguments.join);
  if (!arguments.over_ssh || !is_wildcard(address.host)) return address;
  std::string client;
  std::istringstream(environment_variable("SSH_CONNECTION")) >> client;
  if (client.empty() || is_loopback(client)) return from_this_machine(address);
  return {client, address.port};
}

/// Takes part in one job after another, or in the same one again.
class node_loop {
public:
  explicit node_loop(const node_arguments& arguments)
      : arguments_(arguments),
        coordinator_(find_coordinator(arguments)),
        options_{.name = arguments.name,
                 .data = arguments.data,
                 .dialect = checked_dialect(arguments.dialect),
                 .allowed = arguments.allowed,
                 .threads = arguments.threads,
                 .state = state_folder_of(arguments),
                 .is_coordinators_own = arguments.launched} {
    if (!arguments.tls.empty())
      links_.tls = std::make_shared<credentials>(arguments.tls, arguments.name);
    links_.warn = warn;
    options_.rules = checked_rules(arguments);
    if (!arguments.belongs_to_a_job()) options_.offline = std::make_shared<offline_trainer>(say);
    options_.announce = [this](const std::string& place) {
      print_once(fmt::format("Joined {} as {}.", to_string(coordinator_), place));
    };
  }

  int run() {
    for (auto pause = 0ms; wait(pause);) {
      auto connection = try_to_dial();
      if (!connection) {
        pause = shortest_pause;
        continue;
      }
      const auto left = run_job(std::move(*connection));
      last_contact_ = now();
      if (left.kind == node_exit_kind::stands_by) {
        print_once("The check is over; waiting for the job.");
        checked_ = true;
        pause = shortest_pause;
        continue;
      }
      checked_ = false;
      if (should_rejoin(left)) {
        if (!left.name.empty() && (!links_.tls || arguments_.launched)) options_.name = left.name;
        print_once(left.error.value_or(failure{}).reason + "; dialling again");
        pause = shortest_pause;
        continue;
      }
      if (options_.offline) options_.offline->drop();
      print_once(left.error ? "error: " + left.error->reason : "The run is over.");
      if (!arguments_.stay && !left.error) return 0;
      if (!arguments_.stay) return left.error->bad_input ? exit_bad_input : exit_failed;
      options_.name = arguments_.name;
      // A job that has no use for this node is asked less and less often.
      pause = left.error ? std::clamp(2 * pause, shortest_pause, longest_pause) : shortest_pause;
    }
    return 0;
  }

private:
  /// False if the job to which this node belongs is over.
  bool wait(std::chrono::milliseconds pause) const {
    if (arguments_.belongs_to_a_job()) return !input_ends_within(pause);
    std::this_thread::sleep_for(pause);
    return true;
  }

  /// Nodes and their coordinator may be started in any order.
  std::optional<socket_handle> try_to_dial() {
    try {
      return dial(coordinator_, dial_timeout);
    } catch (const std::runtime_error& error) {
      if (arguments_.belongs_to_a_job() && !answered_) {
        throw std::runtime_error(
            fmt::format("{}; see cluster.listen and cluster.address", error.what()));
      }
      const seconds limit(arguments_.max_wait.value_or(default_max_wait.count()));
      if ((!arguments_.stay || arguments_.max_wait) && now() > last_contact_ + limit) {
        throw std::runtime_error(
            fmt::format("{}; gave up waiting for the coordinator after {:g} s (--max-wait)",
                        error.what(), limit.count()));
      }
      if (!checked_) print_once(fmt::format("{}; trying again until it answers", error.what()));
      return std::nullopt;
    }
  }

  node_exit run_job(socket_handle connection) {
    answered_ = true;
    // The destructor waits for every actor, so none is left when the next attempt begins.
    runtime actors(1, links_);
    auto left = start_node(actors, std::move(connection), options_).get();
    links_.timeout = policy_of(actors.system()).timeout;
    return left;
  }

  bool should_rejoin(const node_exit& left) {
    if (left.kind != node_exit_kind::refused) {
      first_refusal_.reset();
      return lost_its_place_ = left.kind == node_exit_kind::lost;
    }
    first_refusal_ = first_refusal_.value_or(now());
    if (now() > *first_refusal_ + timeouts_to_retry * links_.timeout) lost_its_place_ = false;
    return lost_its_place_;
  }

  void print_once(const std::string& line) {
    if (!arguments_.launched && std::exchange(last_line_, line) != line) say(line);
  }

  const node_arguments& arguments_;
  endpoint coordinator_;
  node_options options_;
  link_policy links_;
  std::string last_line_;
  instant last_contact_ = now();
  bool answered_ = false;
  bool checked_ = false;
  bool lost_its_place_ = false;
  std::optional<instant> first_refusal_;
};

int run_script(const node_arguments& arguments) {
  if (!arguments.data.empty() || !arguments.allowed.empty() ||
      arguments.dialect != table_dialect{}) {
    throw input_error(
        "a script reads its own data, so --data, --allow and a table's options have no use with "
        "one");
  }
  if (arguments.max_wait)
    throw input_error("a script dials by itself, so --max-wait has no use with one");
  if (arguments.stay)
    throw input_error("a script takes part in one job, so --stay has no use with one");
  const std::string tls =
      arguments.tls.empty() ? "" : std::filesystem::absolute(arguments.tls).string();
  const std::string state =
      arguments.state.empty() ? "" : std::filesystem::absolute(arguments.state).string();
  const auto log = checked_rules(arguments).sent_log;
  return run_script_node(arguments.script,
                         {.address = arguments.join,
                          .name = arguments.name,
                          .tls = tls,
                          .state = state,
                          .threads = arguments.threads,
                          .required = arguments.required,
                          .sent_log = log.empty() ? "" : std::filesystem::absolute(log).string()});
}

int run_node(const node_arguments& arguments) {
  if (!arguments.script.empty()) return run_script(arguments);
  if (arguments.belongs_to_a_job()) end_with_the_input();
  // Only a job can say how to read the data, but a mistyped path is reported at once.
  if (!arguments.data.empty() && !is_builtin_source(arguments.data)) require_source(arguments.data);
  return node_loop(arguments).run();
}

}  // namespace

command node_command() {
  const auto to = std::make_shared<node_arguments>();
  return {
      "node",
      "Lend this machine to a job",
      "covey node --join 192.168.1.5:7000 --tls certs/shed --data /srv/digits",
      {{"--join", "HOST:PORT", "The coordinator", &to->join, true},
       {"--name", "NAME", "The place to take (default: the certificate's, or the first free one)",
        &to->name},
       {"--tls", "DIR", "This node's folder from covey certs", &to->tls},
       {"--data", "PATH", "This node's own data", &to->data},
       {"--encoding", "NAME", "Of its CSV file, such as windows-1252", &to->dialect.encoding},
       {"--sheet", "NAME", "Of its workbook", &to->dialect.sheet},
       {"--decimal", "MARK", "Of its table, where that is ambiguous: . or ,", &to->dialect.decimal},
       {"--date-order", "ORDER", "Of its table, where that is ambiguous: dmy or mdy",
        &to->dialect.date_order},
       {"--allow", "PATH", "A file, folder or stream that the job may ask it to read",
        &to->allowed},
       {"--require", "WHAT",
        "Refuse a job without these, joined by commas: secure,epsilon=8,delta=1e-6", &to->required},
       {"--sent-log", "FILE", "Add a line to it for each message that the worker sends",
        &to->sent_log},
       {"--threads", "N", "Threads for compute (default: as the job says)", &to->threads},
       {"--state", "DIR", "For what it needs to resume (default: ~/.local/state/covey)",
        &to->state},
       {"--max-wait", "SECONDS", "How long to wait for the coordinator (default: a day)",
        &to->max_wait},
       {"--stay", "", "After a job, wait for the next", &to->stay},
       {"--launched", "", "", &to->launched},
       {"--over-ssh", "", "", &to->over_ssh}},
      [to] { return run_node(*to); },
      {},
      &to->script};
}

}  // namespace covey
