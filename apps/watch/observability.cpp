#include "apps/watch/observability.hpp"

#include <fmt/core.h>

#include "apps/terminal.hpp"
#include "apps/watch/cluster_view.hpp"
#include "apps/watch/metrics.hpp"
#include "apps/web/assets.hpp"
#include "core/environment.hpp"

namespace covey {
namespace {

struct page_file {
  const char* path;
  const char* asset;
  const char* type;
};

/// These files hold nothing about the run, so they need no token.
constexpr page_file page_files[]{
    {"/", "dashboard.html", "text/html; charset=utf-8"},
    {"/style.css", "style.css", "text/css; charset=utf-8"},
    {"/chart.min.js", "chart.min.js", "text/javascript; charset=utf-8"},
    {"/page.js", "page.js", "text/javascript; charset=utf-8"},
    {"/charts.js", "charts.js", "text/javascript; charset=utf-8"},
    {"/scores.js", "scores.js", "text/javascript; charset=utf-8"},
    {"/figures.js", "figures.js", "text/javascript; charset=utf-8"},
    {"/cluster.js", "cluster.js", "text/javascript; charset=utf-8"},
    {"/dashboard.js", "dashboard.js", "text/javascript; charset=utf-8"},
};

}  // namespace

observability::observability(std::optional<http_settings> dashboard, const std::string& trace)
    : trace_(trace.empty() ? std::nullopt : std::optional<trace_file>(std::in_place, trace)),
      inspection_(trace_ ? [this](const node_report& node) { trace_->add(node); }
                         : inspection_client::trace_sink()) {
  if (!dashboard) return;
  dashboard->token = environment_variable(token_variable);
  for (const auto& file : page_files) dashboard->open_paths.emplace_back(file.path);
  dashboard->open_paths.emplace_back("/api/access");
  needs_token_ = !dashboard->token.empty();
  server_.emplace(*dashboard, [this](const http_request& request) {
    auto reply = answer(request);
    reply.headers.insert(
        reply.headers.end(),
        {{"Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cache-Control", "no-store"}});
    return reply;
  });
  url_ = fmt::format("http{}://{}", dashboard->certificate.empty() ? "" : "s",
                     to_string(server_->address()));
}

void observability::announce(const std::string& inspect) {
  say("Inspect it with: " + inspect);
  if (!url_.empty()) say("The dashboard is at " + url_);
}

cluster_report observability::finish() {
  auto last = inspection_.last_report();
  if (trace_) trace_->finish();
  return last;
}

json observability::state() {
  const auto cluster = inspection_.inspect();
  auto view = history_.view();
  view["cluster"] = cluster_json(cluster);
  view["timelines"] = timelines_json(cluster);
  return view;
}

http_reply observability::answer(const http_request& request) {
  if (request.method() != "GET") {
    auto refusal = error_reply(405, "the dashboard is read-only");
    refusal.headers.emplace_back("Allow", "GET");
    return refusal;
  }
  const auto path = request.path();
  if (path == "/api/state") return {json_text(state())};
  if (path == "/api/access") return {json_text({{"needs_token", needs_token_}})};
  if (path == "/metrics") {
    return {prometheus_text(state()), "text/plain; version=0.0.4; charset=utf-8"};
  }
  for (const auto& file : page_files) {
    if (path == file.path) return {std::string(web_asset(file.asset)), file.type};
  }
  return error_reply(404, fmt::format("there is nothing at {}; see / and /metrics", path));
}

}  // namespace covey
