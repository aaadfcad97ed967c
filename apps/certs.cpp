#include <fmt/core.h>

#include "actors/net/authority.hpp"
#include "actors/net/credentials.hpp"
#include "apps/command.hpp"
#include "apps/terminal.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::uint32_t default_days = 3650;
constexpr std::uint32_t most_days = 10'000;

struct certs_arguments {
  std::string folder;
  std::vector<std::string> names;
  std::vector<std::string> revoked;
  std::optional<std::uint32_t> days;
};

int make_certificates(const certs_arguments& arguments) {
  for (const auto& name : arguments.names) require_certifiable(name);
  for (const auto& name : arguments.revoked) {
    if (!exists(std::filesystem::path(arguments.folder) / name / certificate_file))
      throw input_error("cannot revoke \"{}\": {} has no certificate of that name", name,
                        arguments.folder);
  }
  const authority issuer(arguments.folder);
  for (const auto& name : arguments.revoked) {
    issuer.revoke(name);
    say(
        fmt::format("Revoked the certificate of \"{}\". Copy the new {} into the nodes' folders on "
                    "their own machines.",
                    name, (issuer.home() / revoked_file).string()));
  }
  if (!arguments.revoked.empty() && arguments.names.empty()) return 0;
  if (issuer.is_new()) {
    say(fmt::format("Made {}. Whoever has its key can certify nodes, so give it to none of them.",
                    issuer.home().string()));
  }
  auto names = arguments.names;
  std::erase(names, coordinator_name);
  names.emplace(names.begin(), coordinator_name);
  for (const auto& name : names) {
    const auto folder = std::filesystem::path(arguments.folder) / name;
    if (issuer.certify(name, std::chrono::days(arguments.days.value_or(default_days)))) {
      say(fmt::format("Made {}.", folder.string()));
    } else if (const auto flaw = credentials(folder, name).flaw()) {
      say(fmt::format("warning: kept {}, whose certificate {}; remove the folder to get a new one",
                      folder.string(), *flaw));
    } else {
      say(fmt::format("Kept {}.", folder.string()));
    }
  }
  say(fmt::format(
      R"(Set cluster.tls = "{}" in the job, and copy each node's folder to its machine.)",
      arguments.folder));
  return 0;
}

}  // namespace

command certs_command() {
  const auto to = std::make_shared<certs_arguments>();
  return {"certs",
          "Make the certificates for a cluster, or add some",
          "covey certs certs shed gate",
          {{"DIR", "", "Where the authority and each node get a folder", &to->folder, true},
           {"NAME", "", "The nodes, as the job names them", &to->names},
           {"--revoke", "NAME", "Refuse this node's certificate from now on", &to->revoked},
           {"--days", "N", "How long new certificates last (default: 3650)", &to->days, false,
            most_days}},
          [to] { return make_certificates(*to); }};
}

}  // namespace covey
