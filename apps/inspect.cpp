#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <thread>

#include "actors/inspection/inspect_cluster.hpp"
#include "apps/command.hpp"
#include "apps/json.hpp"
#include "apps/terminal.hpp"
#include "apps/watch/cluster_view.hpp"

namespace covey {
namespace {

struct inspect_arguments {
  std::string address;
  std::string tls;
  bool json = false;
  bool watch = false;
};

std::string speed_text(double bytes_per_second) { return format_bytes(bytes_per_second) + "/s"; }

/// The name's suffix, such as `_ms`, gives the unit.
std::string number_text(std::string_view name, double value) {
  const auto without = [&](std::string_view unit) {
    std::string words(name.substr(0, name.size() - unit.size()));
    std::ranges::replace(words, '_', ' ');
    return words;
  };
  if (constexpr std::string_view unit = "_bytes_per_second"; name.ends_with(unit))
    return fmt::format("{} {}", without(unit), speed_text(value));
  if (name.ends_with("_bytes")) return fmt::format("{} {}", without("_bytes"), format_bytes(value));
  if (name.ends_with("_ms")) return fmt::format("{} {:.2f} ms", without("_ms"), value);
  if (name.ends_with("_seconds"))
    return fmt::format("{} {}", without("_seconds"), format_time(seconds(value)));
  const auto label = name == "variance" ? "H" : name == "theta" ? "Θ" : name;
  if (value >= 0 && value < 9e15 && value == std::floor(value))
    return fmt::format("{} {}", label, format_count(static_cast<std::uint64_t>(value)));
  return fmt::format("{} {:.3g}", label, value);
}

std::string fact_text(const fact& one) {
  constexpr std::size_t most = 12;
  if (const auto* number = std::get_if<double>(&one.value)) return number_text(one.name, *number);
  if (const auto* text = std::get_if<std::string>(&one.value)) return one.name + " " + *text;
  const auto& list = std::get<std::vector<double>>(one.value);
  if (list.size() > most) return fmt::format("{} in {} segments", one.name, list.size());
  return fmt::format("{} {:g}", one.name, fmt::join(list, "+"));
}

constexpr auto tree_columns = "{:<12} {:<12} {:>7} {:>10} {:>8} {:>7}  {}";

std::string actor_line(const actor_report& actor) {
  std::vector<std::string> details;
  if (!actor.waits_for.empty()) details.push_back("waits for " + actor.waits_for);
  for (const auto& one : actor.facts) details.push_back(fact_text(one));
  return printable(fmt::format(tree_columns, actor.role, actor.state, actor.mailbox,
                               format_count(actor.messages), format_bytes(actor.bytes),
                               format_time(actor.busy), fmt::join(details, ", ")));
}

std::string node_line(const node_report& node, bool coloured) {
  const auto paint = [&](text_style colour, const std::string& text) {
    return coloured ? styled(colour, text) : text;
  };
  const auto name = paint(text_style::bold, printable(node.name));
  if (node.status == node_status::awaited) return name + paint(text_style::dim, "  has not joined");
  if (node.status == node_status::lost) return name + paint(text_style::red, "  is lost");
  if (node.status == node_status::up) return fmt::format("{}  pid {}", name, node.pid);
  const auto since =
      node.pid != 0 ? fmt::format("; this is from {} ago", format_time(node.age)) : "";
  return name + paint(text_style::yellow, "  does not answer" + since);
}

/// What `covey inspect` prints: a line for each node, actor and link, safe for a terminal.
std::vector<std::string> cluster_tree(const cluster_report& cluster, bool coloured) {
  const auto head = "   " + fmt::format(tree_columns, "ACTOR", "STATE", "MAILBOX", "MESSAGES",
                                        "BYTES", "BUSY", "");
  std::vector lines{coloured ? styled(text_style::dim, head) : head};
  for (const auto& node : cluster) {
    lines.push_back(node_line(node, coloured));
    if (node.status == node_status::lost) continue;
    auto rows = node.actors;
    for (const auto& link : node.links) rows.push_back(as_actor(link));
    for (const auto& row : rows) {
      lines.push_back((&row == &rows.back() ? "└─ " : "├─ ") + actor_line(row));
    }
  }
  for (auto& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return lines;
}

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
