#include "apps/job/cluster_keys.hpp"

#include <algorithm>
#include <cctype>

#include "apps/job/data_keys.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr bounds node_count{1, 1024};
constexpr bounds thread_count{1, 1024};

bool is_script(job_kind kind) {
  return kind == job_kind::local_scripts || kind == job_kind::joining_scripts;
}

launch_kind read_launch(const section& keys, launch_kind fallback) {
  return keys.choice("launch", {"inline", "process", "join", "ssh"}, fallback);
}

bool has_node(const topology& cluster, std::string_view name) {
  return name == coordinator_name ||
         std::ranges::find(cluster.nodes, name, &node_spec::name) != cluster.nodes.end();
}

/// Adds the node as `worker-3` or `server-1`, with the first free number.
void add_unnamed(topology& cluster, node_spec node) {
  const auto* role = node.role == node_role::worker ? "worker" : "server";
  auto number = cluster.count(node.role);
  do {
    node.name = fmt::format("{}-{}", role, ++number);
  } while (has_node(cluster, node.name));
  node.named = false;
  cluster.nodes.push_back(std::move(node));
}

std::optional<endpoint> read_endpoint(const section& keys, std::string_view key,
                                      std::string_view fallback = "") {
  if (!keys.has(key) && fallback.empty()) return std::nullopt;
  if (keys.has(key) && !keys.has_text(key))
    keys.refuse(key, R"(must be "HOST:PORT", such as "192.168.1.5:7000")");
  const auto text = keys.text(key, fallback);
  try {
    return parse_endpoint(text);
  } catch (const input_error& error) {
    keys.refuse(key, error.what());
  }
}

std::shared_ptr<const credentials> read_tls(const section& keys) {
  const auto folder = keys.path("tls");
  if (!folder) return nullptr;
  std::shared_ptr<const credentials> own;
  try {
    own = std::make_shared<credentials>(*folder, coordinator_name);
  } catch (const input_error& error) {
    keys.refuse("tls", fmt::format("cannot be used: {}", error.what()));
  }
  auto flaw = own->flaw();
  if (own->name() != coordinator_name) flaw = fmt::format("is that of node \"{}\"", own->name());
  if (flaw) {
    keys.refuse("tls", fmt::format("cannot be used: the certificate in {} {}",
                                   own->folder().string(), *flaw));
  }
  return own;
}

void read_access(topology& cluster, const section& keys) {
  cluster.listen = read_endpoint(keys, "listen", "127.0.0.1:0").value_or(endpoint{});
  cluster.address = read_endpoint(keys, "address");
  if (cluster.address && (is_wildcard(cluster.address->host) || cluster.address->port == 0)) {
    keys.refuse("address", "must be a host and a port that other machines can dial");
  }
  cluster.tls = read_tls(keys);
  const bool insecure = keys.flag("insecure", false);
  keys.only_if(!cluster.tls, {"insecure"}, "a job without cluster.tls");
  if (!cluster.tls && !insecure && !is_loopback(cluster.listen.host)) {
    keys.refuse("listen",
                "is beyond loopback, where anyone could join: set cluster.tls to a folder from "
                "covey certs, or cluster.insecure = true on a network that you trust");
  }
}

/// A path on another machine. ssh starts in the home folder, and no shell will expand the path.
std::string remote_path(const section& keys, std::string_view key) {
  auto path = keys.text(key).value_or("");
  if (path.starts_with("~/")) path.front() = '.';
  return path;
}

/// The user's ssh settings may hand a host to a shell, and ssh reads a leading dash as an option.
std::string read_host(const section& keys) {
  const auto host = keys.text("host");
  if (!host) keys.refuse("host", R"(is needed with launch = "ssh")");
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("-_.@:/[]%").find(c) != std::string_view::npos;
  };
  if (host->empty() || host->starts_with('-') || host->find("@-") != std::string::npos ||
      host->find("/-") != std::string::npos || !std::ranges::all_of(*host, plain)) {
    keys.refuse("host", R"(must be like "shed", "pi@10.0.0.2" or "ssh://pi@shed:2222")");
  }
  return *host;
}

void read_remote(const topology& cluster, const section& keys, node_spec& node) {
  const bool by_ssh = node.launch == launch_kind::ssh;
  if (by_ssh) {
    node.host = read_host(keys);
    node.program = remote_path(keys, "program");
  }
  node.tls = remote_path(keys, "tls");
  keys.only_if(by_ssh, {"host", "program"}, R"(launch = "ssh")");
  keys.only_if(node.is_remote() && cluster.tls, {"tls"},
               "cluster.tls and a node on another machine");
}

void add_listed(topology& cluster, const section& keys, node_spec node, job_kind kind) {
  node.launch = read_launch(keys, node.launch);
  node.role = keys.choice("role", {"worker", "server"}, node_role::worker);
  if (node.threads > 0 || keys.has("threads"))
    node.threads = keys.count("threads", thread_count, node.threads);
  node.bytes_per_second = keys.bytes_per_second("bandwidth");
  read_remote(cluster, keys, node);
  node.data = node.is_remote() ? remote_path(keys, "data") : keys.data_source("data").value_or("");
  node.test = node.is_remote() ? remote_path(keys, "test") : keys.data_source("test").value_or("");
  if (!node.test.empty() && node.data.empty() && node.launch != launch_kind::join) {
    keys.refuse("test", "needs node.data beside it; data.test is for the whole job");
  }
  node.dialect = read_dialect(keys);
  if (node.role == node_role::shard && !node.data.empty()) {
    keys.refuse("data", "is of no use to a server, which does not train");
  }
  node.slowdown = keys.number("slowdown", {1, 1000}, 1);
  if (node.role == node_role::shard && node.slowdown > 1)
    keys.refuse("slowdown", "is for workers only");
  keys.only_if(kind != job_kind::inference,
               {"data", "test", "encoding", "sheet", "decimal", "date_order"}, "a training job");
  node.memory = keys.bytes("memory");
  node.pins = keys.texts("pin");
  if (const auto gflops = keys.number("gflops", positive)) node.flops_per_second = *gflops * 1e9;
  node.listens = keys.flag("listens", true);
  keys.only_if(kind == job_kind::inference, {"pin", "gflops", "listens"}, "a pipeline");
  if (kind == job_kind::inference && node.role == node_role::shard) {
    keys.refuse("role", "must be \"worker\": a pipeline has no servers");
  }
  const auto name = keys.text("name");
  const auto copies = keys.count("count", node_count, 1);
  for (std::uint64_t copy = 1; copy <= copies; ++copy) {
    if (!name) {
      add_unnamed(cluster, node);
      continue;
    }
    node.name = copies == 1 ? *name : fmt::format("{}-{}", *name, copy);
    if (has_node(cluster, node.name))
      keys.refuse("name", fmt::format("\"{}\" is taken", node.name));
    cluster.nodes.push_back(node);
  }
}

pair_spec read_pair(const topology& cluster, const section& keys, job_kind kind) {
  const auto end = [&](std::string_view key) {
    const auto name = keys.text(key);
    if (!name) keys.refuse(key, "is missing");
    if (!has_node(cluster, *name)) keys.refuse(key, fmt::format("\"{}\" is no node", *name));
    return *name;
  };
  pair_spec pair{end("from"), end("to"), keys.bytes_per_second("bandwidth"),
                 keys.duration("latency")};
  const auto works = [&](const std::string& name) {
    const auto node = std::ranges::find(cluster.nodes, name, &node_spec::name);
    return node != cluster.nodes.end() && node->role == node_role::worker;
  };
  if (pair.from == pair.to) keys.refuse("to", "must differ from link.from");
  if (kind != job_kind::inference && works(pair.from) && works(pair.to))
    keys.refuse("to", "is a worker too, and workers talk only to \"coordinator\" and to servers");
  if (!pair.bytes_per_second && !pair.latency)
    keys.refuse("bandwidth", "or link.latency is needed");
  for (const auto& other : cluster.pairs) {
    if (other.from == pair.from && other.to == pair.to)
      keys.refuse("to", "repeats an earlier link");
  }
  return pair;
}

void list_readable_paths(topology& cluster, const section& data) {
  const auto shared = data.data_source("source").value_or("");
  for (auto& node : cluster.nodes) {
    const auto& source = node.data.empty() ? shared : node.data;
    if (node.role == node_role::worker && !source.empty()) node.reads = {source};
    if (!node.test.empty()) node.reads.push_back(node.test);
  }
}

}  // namespace

std::optional<http_settings> read_dashboard(const section& job) {
  const auto keys = job.table("cluster");
  const auto address = read_endpoint(keys, "http");
  http_settings settings{.address = address.value_or(endpoint{})};
  settings.certificate = keys.path("http_certificate").value_or("");
  settings.key = keys.path("http_key").value_or("");
  keys.only_if(address.has_value(), {"http_certificate", "http_key"}, "cluster.http");
  return address ? std::optional(settings) : std::nullopt;
}

topology read_topology(const section& job, std::uint32_t shards, job_kind kind) {
  const auto keys = job.table("cluster");
  const auto network = job.table("network");
  topology cluster{.bytes_per_second = network.bytes_per_second("bandwidth"),
                   .latency = network.duration("latency").value_or(seconds::zero())};
  read_access(cluster, keys);

  const auto usual = kind == job_kind::joining_scripts ? launch_kind::join : launch_kind::process;
  node_spec defaults{.launch = read_launch(keys, usual)};
  // Zero leaves a script's threads to the launcher.
  defaults.threads = is_script(kind) ? keys.count("threads", thread_count).value_or(0)
                                     : keys.count("threads", thread_count, 1);
  for (const auto& node : job.tables("node")) {
    add_listed(cluster, node, defaults, kind);
  }
  if (const auto listed = cluster.count(node_role::worker); listed == 0) {
    if (defaults.launch == launch_kind::ssh) {
      keys.refuse("launch", R"(is "ssh", which needs a [[node]] with a host for each worker)");
    }
    for (auto left = keys.count("workers", node_count, is_script(kind) ? 2 : 5); left > 0; --left) {
      add_unnamed(cluster, defaults);
    }
  } else if (keys.count("workers", node_count).value_or(listed) != listed) {
    keys.refuse("workers", fmt::format("disagrees with the {} that [[node]] lists", listed));
  }

  cluster.timeout = seconds(keys.number(
      "timeout", {shortest_timeout.count(), longest_timeout.count()}, cluster.timeout.count()));
  cluster.max_wait = seconds(keys.number("max_wait", {1, 1e9}).value_or(cluster.max_wait.count()));
  cluster.quorum = keys.count("quorum", {1, static_cast<double>(cluster.count(node_role::worker))});

  defaults.role = node_role::shard;
  if (defaults.is_remote()) defaults.launch = launch_kind::process;
  while (cluster.count(node_role::shard) + 1 < shards) add_unnamed(cluster, defaults);

  for (const auto& pair : job.tables("link")) {
    cluster.pairs.push_back(read_pair(cluster, pair, kind));
  }
  if (kind == job_kind::training) list_readable_paths(cluster, job.table("data"));
  return cluster;
}

}  // namespace covey
