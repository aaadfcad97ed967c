#include "core/resources.hpp"

#include <boost/test/unit_test.hpp>

#include "tests/support/scratch_folder.hpp"

namespace covey {

BOOST_AUTO_TEST_CASE(the_tightest_limit_of_a_group_and_its_ancestors_holds) {
  const testing::scratch_folder root;
  root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
  BOOST_TEST(free_memory(root.path()) == 8000U * 1024);
  root.write("proc/self/cgroup", "0::/system.slice/covey.service\n");
  root.write("sys/fs/cgroup/system.slice/covey.service/memory.max", "max\n");
  root.write("sys/fs/cgroup/system.slice/memory.max", "5000\n");
  root.write("sys/fs/cgroup/system.slice/memory.stat", "anon 1000\nfile 3000\n");
  root.write("sys/fs/cgroup/system.slice/cpu.max", "50000 100000\n");
  BOOST_TEST(free_memory(root.path()) == 4000U);
  BOOST_TEST(usable_cores(root.path()) == 1U);
}

BOOST_AUTO_TEST_CASE(version_1_of_control_groups_is_read_too) {
  const testing::scratch_folder root;
  root.write("proc/meminfo", "MemAvailable: 8000 kB\n");
  root.write("proc/self/cgroup", "5:memory:/job\n3:cpu,cpuacct:/job\n");
  root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "7000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  BOOST_TEST(free_memory(root.path()) == 7000U);
  BOOST_TEST(usable_cores(root.path()) == 1U);
}

}  // namespace covey
