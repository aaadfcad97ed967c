#pragma once

#include <map>
#include <string_view>
#include <vector>

namespace covey {

using name_list = std::vector<std::string_view>;

/// Every key of a job, by its table. The top level has the empty name.
inline const std::map<std::string_view, name_list>& job_keys() {
  static const std::map<std::string_view, name_list> keys{
      {"",
       {"version", "seed", "model", "data", "optimizer", "strategy", "privacy", "stop",
        "checkpoint", "cluster", "network", "node", "link", "infer", "generate", "serve"}},
      {"model",
       {"source", "classes", "hidden", "freeze", "initialise", "freeze_statistics", "precision"}},
      {"data", {"source",        "test",     "batch",   "split",     "split_seed",
                "share",         "label",    "alpha",   "task",      "target",
                "ignore",        "length",   "resize",  "letterbox", "channels",
                "mean",          "std",      "augment", "types",     "min_category_rows",
                "class_weights", "encoding", "sheet",   "decimal",   "date_order"}},
      {"optimizer",
       {"name", "rate", "momentum", "beta1", "beta2", "epsilon", "weight_decay", "schedule",
        "decay_every", "decay_factor"}},
      {"strategy",
       {"name",
        "monitor",
        "theta",
        "lag",
        "state_batch",
        "max_round",
        "period",
        "sample",
        "server_rate",
        "servers",
        "schedule",
        "compress",
        "compress_download",
        "convolution_bin",
        "dense_bin",
        "density",
        "bits",
        "bits_download",
        "server_momentum",
        "correction",
        "offline_seconds",
        "outlier_ratio"}},
      {"privacy", {"secure", "min_workers", "epsilon", "delta", "clip", "noise"}},
      {"stop",
       {"steps", "epochs", "seconds", "accuracy", "loss", "evaluate_every", "metric", "patience"}},
      {"checkpoint", {"every"}},
      {"infer",
       {"input",     "output",   "top",      "repeat", "source_node", "drop_stale", "resize",
        "letterbox", "channels", "mean",     "std",    "placement",   "max_splits", "plan_seconds",
        "replan",    "ignore",   "encoding", "sheet",  "decimal",     "date_order"}},
      {"generate", {"context", "concurrency", "batch", "objective"}},
      {"serve", {"listen", "name", "queue", "queue_bytes", "max_body", "certificate", "key"}},
      {"cluster",
       {"workers", "launch", "threads", "listen", "quorum", "timeout", "max_wait", "tls",
        "insecure", "address", "http", "http_certificate", "http_key"}},
      {"network", {"bandwidth", "latency"}},
      {"node", {"name",     "launch",    "role",     "count",  "data",    "test",      "threads",
                "slowdown", "bandwidth", "host",     "memory", "pin",     "gflops",    "listens",
                "program",  "tls",       "encoding", "sheet",  "decimal", "date_order"}},
      {"link", {"from", "to", "bandwidth", "latency"}},
  };
  return keys;
}

}  // namespace covey
