#include "apps/run/node_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <filesystem>

#include "core/data/source.hpp"

namespace covey {
namespace {

std::filesystem::path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string shell_quoted(const std::string& word) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("-_./:").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) {
    // Some shells give a backslash a meaning even between single quotes.
    const bool special = letter == '\'' || letter == '\\';
    quoted += special ? fmt::format("'\\{}'", letter) : std::string(1, letter);
  }
  return quoted + "'";
}

std::string shell_quoted(const command_line& words) {
  std::string line;
  for (const auto& word : words) line += (line.empty() ? "" : " ") + shell_quoted(word);
  return line;
}

void add_option(command_line& line, const std::string& option, const std::string& value) {
  if (value.starts_with('-')) {
    line.push_back(option + "=" + value);
  } else {
    line.insert(line.end(), {option, value});
  }
}

/// What follows the program's name for a node on another machine.
command_line remote_arguments(const topology& cluster, const node_spec& node,
                              const endpoint& address) {
  command_line line{"node", "--join", to_string(cluster.address.value_or(address))};
  add_option(line, "--name", node.name);
  if (cluster.tls) {
    const std::string as_here = cluster.tls->folder().parent_path() / node.name;
    add_option(line, "--tls", node.tls.empty() ? as_here : node.tls);
  }
  for (const auto& source : node.reads) {
    if (!is_builtin_source(source)) add_option(line, "--allow", source);
  }
  return line;
}

}  // namespace

command_line local_line(const topology& cluster, const node_spec& node, const endpoint& address) {
  command_line line{
      own_program(),         "node",      "--join", to_string(from_this_machine(address)),
      "--name=" + node.name, "--launched"};
  if (cluster.tls) add_option(line, "--tls", cluster.tls->folder());
  return line;
}

command_line ssh_line(const topology& cluster, const node_spec& node, const endpoint& address) {
  // By default, look for covey on the remote PATH, and then in the folder that holds it here.
  const auto program = node.program.empty()
                           ? command_line{"sh", "-c", R"(PATH="$PATH:$0"; exec covey "$@")",
                                          own_program().parent_path()}
                           : command_line{node.program};
  const auto remote = fmt::format("exec {} {} --over-ssh", shell_quoted(program),
                                  shell_quoted(remote_arguments(cluster, node, address)));
  const auto timeout = std::lround(std::max(cluster.timeout, default_timeout).count());
  // No prompts, since nobody could answer them. No terminal, since it would not pass on the end of
  // the input. Keep-alive messages, to notice a machine that has lost power.
  command_line line{"ssh",
                    "-T",
                    "-oBatchMode=yes",
                    fmt::format("-oConnectTimeout={}", timeout),
                    fmt::format("-oServerAliveInterval={}", timeout),
                    "--",
                    node.host,
                    remote};
  // The node dials the address that ssh came from, so that must be of the family that is served.
  const bool names_ipv6 =
      std::ranges::count(node.host, ':') > (node.host.starts_with("ssh://") ? 2 : 1);
  if (address.host == "0.0.0.0" && !cluster.address && !names_ipv6)
    line.insert(line.begin() + 1, "-4");
  return line;
}

std::string join_line(const topology& cluster, const node_spec& node, const endpoint& address) {
  auto named = address;
  if (is_wildcard(address.host)) {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    named.host = name.data();
  }
  return "covey " + shell_quoted(remote_arguments(cluster, node, named));
}

std::string inspection_line(const topology& cluster, const endpoint& address) {
  command_line line{"covey", "inspect", to_string(from_this_machine(address))};
  if (cluster.tls) add_option(line, "--tls", cluster.tls->folder());
  return shell_quoted(line);
}

endpoint from_this_machine(endpoint address) {
  if (is_wildcard(address.host)) address.host = address.host == "::" ? "::1" : "127.0.0.1";
  return address;
}

}  // namespace covey
