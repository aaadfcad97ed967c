#include <unistd.h>

#include <iostream>
#include <thread>

#include "actors/inspection/inspect_cluster.hpp"
#include "apps/command.hpp"
#include "apps/json.hpp"
#include "apps/terminal.hpp"
#include "apps/watch/cluster_tree.hpp"
#include "apps/watch/cluster_view.hpp"

namespace covey {
namespace {

struct inspect_arguments {
  std::string address;
  std::string tls;
  bool json = false;
  bool watch = false;
};

void print_cluster(const cluster_report& cluster, const inspect_arguments& arguments) {
  if (arguments.json) {
    std::cout << json_text(cluster_json(cluster), arguments.watch ? -1 : 2) << '\n' << std::flush;
    return;
  }
  const auto lines = cluster_tree(cluster, supports_colour(STDOUT_FILENO));
  if (arguments.watch && isatty(STDOUT_FILENO) != 0) {
    std::cout << redraw_screen(lines, STDOUT_FILENO) << std::flush;
    return;
  }
  for (const auto& line : lines) std::cout << line << '\n';
  std::cout << (arguments.watch ? "\n" : "") << std::flush;
}

int inspect(const inspect_arguments& arguments) {
  const auto address = parse_endpoint(arguments.address);
  link_policy links;
  if (!arguments.tls.empty())
    links.tls = std::make_shared<credentials>(arguments.tls, coordinator_name);
  runtime actors(1, links);
  print_cluster(inspect_cluster(actors, address), arguments);
  while (arguments.watch && std::cout) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    try {
      print_cluster(inspect_cluster(actors, address), arguments);
    } catch (const std::runtime_error& error) {
      say(std::string("The job is no longer there: ") + error.what());
      break;
    }
  }
  return 0;
}

}  // namespace

command inspect_command() {
  const auto to = std::make_shared<inspect_arguments>();
  return {"inspect",
          "Show what every node and actor of a running job is doing",
          "covey inspect 127.0.0.1:7000 --watch",
          {{"ADDRESS", "HOST:PORT", "The coordinator, as the job printed it", &to->address, true},
           {"--json", "", "Print JSON; with --watch, an object on each line", &to->json},
           {"--watch", "", "Refresh every second, until the job ends", &to->watch},
           {"--tls", "DIR", "The folder from covey certs, or any node's in it", &to->tls}},
          [to] { return inspect(*to); }};
}

}  // namespace covey
