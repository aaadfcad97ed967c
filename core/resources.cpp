#include "core/resources.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace covey {
namespace {

namespace fs = std::filesystem;

/// Unset where there is none, as for "max" and "-1", which both mean no limit.
std::optional<std::uint64_t> number_after(const fs::path& file, const std::string& label = "") {
  std::ifstream in(file);
  for (std::string word; word != label && in >> word;) continue;
  std::int64_t number = 0;
  return in >> number && number >= 0 ? std::optional<std::uint64_t>(number) : std::nullopt;
}

/// The folders of this process's group and its ancestors. In a container the top one may be the
/// only one that exists.
std::vector<fs::path> groups_of(const std::string& controller, const fs::path& root) {
  const auto top = root / "sys/fs/cgroup";
  std::vector folders{top};
  std::ifstream membership(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(membership, number, ':') &&
                                               std::getline(membership, controllers, ':') &&
                                               std::getline(membership, group);) {
    const bool listed = (',' + controllers + ',').find(',' + controller + ',') != group.npos;
    if (!listed && !controllers.empty()) continue;
    folders.push_back(top / controllers);
    for (const auto& part : fs::path(group).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

std::uint64_t free_memory(const fs::path& root) {
  auto least = number_after(root / "proc/meminfo", "MemAvailable:").value_or(0) * 1024;
  for (const auto& group : groups_of("memory", root)) {
    for (const auto& [file, used] :
         {std::pair("memory.max", "anon"), std::pair("memory.limit_in_bytes", "total_rss")}) {
      const auto limit = number_after(group / file);
      if (!limit) continue;
      // The page cache counts towards a group's usage too, but gives way.
      const auto taken = number_after(group / "memory.stat", used).value_or(0);
      least = std::min(least, *limit > taken ? *limit - taken : 1);
    }
  }
  return least;
}

unsigned usable_cores(const fs::path& root) {
  cpu_set_t allowed;
  std::uint64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : std::thread::hardware_concurrency();
  for (const auto& group : groups_of("cpu", root)) {
    auto quota = number_after(group / "cpu.max");
    const auto period = quota ? number_after(group / "cpu.max", std::to_string(*quota))
                              : number_after(group / "cpu.cfs_period_us");
    if (!quota) quota = number_after(group / "cpu.cfs_quota_us");
    if (quota && period && *period > 0) cores = std::min(cores, (*quota + *period - 1) / *period);
  }
  return std::max(static_cast<unsigned>(cores), 1U);
}

}  // namespace covey
