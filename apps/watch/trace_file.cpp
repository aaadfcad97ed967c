#include "apps/watch/trace_file.hpp"

#include <fmt/core.h>

#include "apps/json.hpp"
#include "apps/run/run_folder.hpp"
#include "apps/terminal.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr int trace_format = 1;

const char* category_of(span_kind kind) {
  if (is_transfer(kind)) return "transfer";
  return kind == span_kind::pack || kind == span_kind::unpack ? "packing" : "compute";
}

/// A push is timed by the shard, but belongs beside its worker's compute.
std::pair<std::string, std::string> process_and_track(const timed_span& span,
                                                      const std::string& node) {
  if (span.kind == span_kind::push) return {span.peer, "to " + node};
  if (is_transfer(span.kind)) return {node, "from " + span.peer};
  return {node, span.kind == span_kind::score ? "scoring" : "compute"};
}

std::string arguments_of(const timed_span& span) {
  using enum span_kind;
  const bool of_item = span.kind == tensor || span.kind == stage;
  auto fields = of_item ? fmt::format(R"("item":{})", span.step)
                        : fmt::format(R"("round":{})", span.round + 1);
  if (is_transfer(span.kind)) return fields + fmt::format(R"(,"bytes":{})", span.bytes);
  if (span.kind == fold) return fields;
  if (!of_item) fields += fmt::format(R"(,"step":{})", span.step);
  if (span.kind == score || span.kind == monitor) return fields;
  return fields + fmt::format(R"(,"layers":[{},{}])", span.first_layer, span.last_layer);
}

}  // namespace

trace_file::trace_file(std::filesystem::path path) : path_(std::move(path)) {
  refuse_model_as_output(path_, "--trace");
  std::error_code ignored;
  const bool existed = std::filesystem::exists(path_, ignored);
  if (!std::ofstream(path_, std::ios::app)) {
    throw input_error("--trace: cannot write {}: {}", path_.string(),
                      std::generic_category().message(errno));
  }
  if (!existed) std::filesystem::remove(path_, ignored);
}

void trace_file::begin_event() {
  if (!begun_) stream_.open(path_);
  stream_ << (begun_ ? ",\n" : "{\"traceEvents\":[\n");
  begun_ = true;
}

trace_file::track trace_file::track_of(const std::string& node, const std::string& name) {
  const auto write_name = [&](const char* what, track where, const std::string& label) {
    begin_event();
    stream_ << json_text({{"ph", "M"},
                          {"name", what},
                          {"pid", where.process},
                          {"tid", where.thread},
                          {"args", {{"name", label}}}});
  };
  const auto [process, new_node] = processes_.try_emplace(node, processes_.size() + 1);
  if (new_node) write_name("process_name", {process->second}, node);
  // Viewers treat a thread whose id equals its process's as the main thread.
  constexpr std::size_t first_thread = 10'000;
  const auto [known, fresh] =
      tracks_.try_emplace({node, name}, track{process->second, first_thread + tracks_.size()});
  if (fresh) write_name("thread_name", known->second, name);
  return known->second;
}

void trace_file::add(const node_report& node) {
  dropped_ += node.dropped_spans;
  for (const auto& span : node.trace) {
    const auto [owner, name] = process_and_track(span, node.name);
    const auto where = track_of(owner, name);
    begin_event();
    stream_ << fmt::format(
        R"({{"ph":"X","name":"{}","cat":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
        name_of(span.kind), category_of(span.kind), where.process, where.thread,
        1e6 * (span.begin - start_).count(), 1e6 * (span.end - span.begin).count(),
        arguments_of(span));
  }
  if (!node.trace.empty()) stream_.flush();
}

void trace_file::finish() {
  if (!begun_) return;
  stream_ << fmt::format("\n],\"otherData\":{{\"format\":{},\"dropped_spans\":{}}}}}\n",
                         trace_format, dropped_);
  stream_.close();
  if (!stream_) return say(fmt::format("warning: could not write all of {}", path_.string()));
  if (dropped_ > 0) {
    say(fmt::format("warning: the trace lacks {}, which came faster than they were collected",
                    format_count(dropped_, "span")));
  }
  say("The trace is " + path_.string());
}

}  // namespace covey
