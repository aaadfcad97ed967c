#include "apps/job/inference_keys.hpp"

#include <algorithm>
#include <filesystem>

#include "apps/job/cluster_keys.hpp"
#include "apps/job/data_keys.hpp"
#include "apps/job/document.hpp"
#include "apps/job/generation_keys.hpp"
#include "apps/job/preprocessing_keys.hpp"
#include "core/data/source.hpp"
#include "core/error.hpp"
#include "core/items/array_items.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

placement_rules read_rules(const section& keys, bool generates) {
  placement_rules rules;
  // A language model may need every node that it is given.
  if (generates) rules.max_splits = 64;
  if (keys.has("placement") && !keys.has_text("placement")) {
    rules.kind = placement_kind::cuts;
    rules.cuts = keys.counts("placement", {1});
    if (std::ranges::adjacent_find(rules.cuts, std::greater_equal()) != rules.cuts.end()) {
      keys.refuse("placement", "must list its cuts in increasing order");
    }
  } else {
    rules.kind = keys.choice(
        "placement", {"optimal", "single", "even", "memory", "replicate", "pipeline"}, rules.kind);
  }
  rules.max_splits = keys.count("max_splits", {0, 64}, rules.max_splits);
  rules.search_time = seconds(keys.number("plan_seconds", positive, rules.search_time.count()));
  return rules;
}

void read_input(const section& keys, pipeline_job& job) {
  auto& nodes = job.cluster.nodes;
  node_spec* source_node = nullptr;
  if (const auto name = keys.text("source_node"); name && *name != coordinator_name) {
    const auto found = std::ranges::find(nodes, *name, &node_spec::name);
    if (found == nodes.end()) keys.refuse("source_node", fmt::format("\"{}\" is no node", *name));
    job.source = static_cast<std::uint32_t>(found - nodes.begin() + 1);
    source_node = &*found;
  }
  auto& input = job.input;
  input.sources = keys.texts("input");
  // Paths on another machine are not relative to this job's file.
  const bool as_given = (source_node != nullptr && source_node->is_remote()) ||
                        std::ranges::any_of(input.sources, is_builtin_source);
  if (!as_given) input.sources = keys.paths("input");
  if (source_node != nullptr) source_node->reads = input.sources;
  input.repeat = keys.count("repeat", {1, 1e9}, 1);
  input.drop_stale = job.rules.fresh_items = keys.flag("drop_stale", false);
}

/// `[data]` says the same of a table as `[infer]`, which has the last word.
void read_table_keys(const section& job, input_settings& input) {
  if (job.has("data")) {
    const auto data = job.table("data");
    input.table.dialect = read_dialect(data);
    input.ignore = data.texts("ignore");
    data.only_if(data.has("source"), {"resize", "letterbox", "channels", "mean", "std"},
                 "training; [infer] has a key of that name");
  }
  const auto infer = job.table("infer");
  input.table.dialect = input.table.dialect.overruled_by(read_dialect(infer));
  if (infer.has("ignore")) input.ignore = infer.texts("ignore");
}

void read_server(const section& keys, inference_job& request) {
  auto& server = request.server.http;
  try {
    server.address = parse_endpoint(keys.text("listen", "127.0.0.1:8000"));
  } catch (const input_error& error) {
    keys.refuse("listen", error.what());
  }
  request.served_name = keys.text("name", fs::path(request.model_file).stem().string());
  request.server.queue = keys.count("queue", {1, 512}, request.server.queue);
  server.max_body_bytes = keys.bytes("max_body").value_or(server.max_body_bytes);
  constexpr std::size_t usual_bodies = 8;
  server.max_held_bytes =
      keys.bytes("queue_bytes")
          .value_or(usual_bodies *
                    std::max(server.max_body_bytes, server_settings().http.max_body_bytes));
  if (server.max_held_bytes < server.max_body_bytes)
    keys.refuse("queue_bytes", "must not be below serve.max_body");
  server.certificate = keys.path("certificate").value_or("");
  server.key = keys.path("key").value_or("");
}

}  // namespace

std::string read_model_source(const section& job) {
  const auto keys = job.table("model");
  keys.only_if(false, {"precision"}, "training");
  const auto file = keys.path("source");
  if (!file) keys.refuse("source", "is missing: it names the .onnx file to run");
  std::error_code unreadable;
  return fs::is_directory(*file, unreadable) ? (fs::path(*file) / "model.onnx").string() : *file;
}

bool inference_job::live() const { return std::ranges::any_of(job.input.sources, is_live); }

inference_job read_inference_job(const job_arguments& arguments, model_use use) {
  auto document = read_job_document(arguments.file, arguments.overrides);
  toml::table resolved;
  inference_job request;
  open_language_model(document, use, request);
  const section keys(&document, resolved, "", request.warnings);
  check_version(keys);
  const auto infer = keys.table("infer");
  auto& job = request.job;
  job.cluster = read_topology(keys, 1, job_kind::inference);
  request.dashboard = read_dashboard(keys);
  job.rules = read_rules(infer, job.generation.has_value());
  job.replans = infer.flag("replan", true);
  infer.only_if(
      job.rules.kind == placement_kind::optimal || job.rules.kind == placement_kind::pipeline,
      {"max_splits", "plan_seconds", "replan"}, "placement = \"optimal\"");

  request.model_file = read_model_source(keys);
  if (job.generation) request.model_file = job.generation->model->folder().model_file;
  read_input(infer, job);
  const bool is_local = job.source == hub || !job.cluster.nodes[job.source - 1].is_remote();
  job.model = std::make_shared<onnx_model>(
      request.model_file, is_local ? array_names(job.input.sources) : std::set<std::string>());
  request.notes = notes_in(job.model->metadata());
  read_preparation(infer, request.notes.preparation);
  job.input.preparation = request.notes.preparation;
  job.input.columns = request.notes.columns;
  job.input.length = request.notes.length;
  job.input.table.plan = request.notes.table;
  read_table_keys(keys, job.input);
  if (std::ranges::all_of(request.notes.class_names, is_one_character))
    job.input.vocabulary = request.notes.class_names;
  request.output = infer.text("output") == "-" ? "-" : infer.path("output");
  request.top = infer.count("top", {1, 1 << 20}).value_or(0);
  read_server(keys.table("serve"), request);
  read_generation(keys, use, request);
  if (!keys.has("serve")) resolved.erase("serve");
  job.identity = request.resolved = job_text(resolved);
  return request;
}

bool is_inference_job(const job_arguments& arguments) {
  const auto document = read_job_document(arguments.file, arguments.overrides);
  return document.contains("infer") || document.contains("serve") ||
         document.contains("generate") || (!document.contains("data") && language_folder(document));
}

}  // namespace covey
