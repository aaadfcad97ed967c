// Runs many nodes in one process, each with a link of its own, until their job is over.
//
//   covey_crowd HOST:PORT NODES

#include <iostream>

#include "actors/node.hpp"

int main(int count, char** arguments) try {
  using namespace covey;
  if (count != 3) throw std::invalid_argument("usage: covey_crowd HOST:PORT NODES");
  const auto address = parse_endpoint(arguments[1]);
  runtime actors(1);
  std::vector<std::future<node_exit>> nodes(std::stoul(arguments[2]));
  for (auto& node : nodes) {
    node = start_node(actors, dial(address, seconds(30)), {.is_coordinators_own = true});
  }
  for (auto& node : nodes) {
    if (const auto error = node.get().error) std::cerr << error->reason << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
