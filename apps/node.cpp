#include "actors/node.hpp"

#include <fmt/core.h>

#include <thread>

#include "apps/command.hpp"
#include "apps/terminal.hpp"
#include "core/data/source.hpp"

namespace covey {
namespace {

constexpr seconds dial_patience{5};

/// Nodes and their coordinator may be started in any order.
socket_handle dial_until_answered(const endpoint& coordinator) {
  for (bool first = true;; first = false) {
    try {
      return dial(coordinator, dial_patience);
    } catch (const std::runtime_error& error) {
      if (first) say(fmt::format("{}; trying again until it answers", error.what()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
}

struct node_arguments {
  std::string join;
  std::string name;
  std::string data;
  std::optional<std::uint32_t> threads;
  bool launched = false;  ///< By a coordinator on this machine, which speaks for it.
};

int run_node(const node_arguments& arguments) {
  const auto coordinator = parse_endpoint(arguments.join);
  node_options options{arguments.name, arguments.data, arguments.threads};
  // Bad data is refused before the node takes a place in a job. Holding it saves a second read.
  const auto data = arguments.data.empty() ? data_part() : load_training(arguments.data);
  if (!arguments.launched) {
    options.announce = [&](const std::string& place) {
      say(fmt::format("Joined {} as {}.", arguments.join, place));
    };
  }
  auto connection =
      arguments.launched ? dial(coordinator, dial_patience) : dial_until_answered(coordinator);

  runtime actors(1);
  const auto trouble = start_node(actors, std::move(connection), std::move(options)).get();
  if (!arguments.launched) say(trouble ? "error: " + trouble->reason : "The run is over.");
  if (!trouble) return 0;
  return trouble->bad_input ? exit_bad_input : exit_failed;
}

}  // namespace

command node_command() {
  const auto to = std::make_shared<node_arguments>();
  return {"node",
          "Lend this machine to a job",
          "covey node --join 192.168.1.5:7000 --name shed --data /srv/digits",
          {{"--join", "HOST:PORT", "The coordinator", &to->join, true},
           {"--name", "NAME", "The place to take (default: the first free one)", &to->name},
           {"--data", "PATH", "This node's own data", &to->data},
           {"--threads", "N", "Threads for compute (default: as the job says)", &to->threads},
           {"--launched", "", "", &to->launched}},
          [to] { return run_node(*to); }};
}

}  // namespace covey
