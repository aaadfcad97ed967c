#include <boost/test/unit_test.hpp>

#include <fstream>
#include <numeric>
#include <sstream>

#include "core/error.hpp"
#include "messages/checkpoint_file.hpp"
#include "messages/checkpoint_folder.hpp"
#include "tests/support/scratch_folder.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

struct on_disk {
  fs::path write(std::uint64_t step, std::uint32_t version = checkpoint_version) const {
    auto path = checkpoint_path(folder.path(), step);
    checkpoint_file file(path);
    file.add(format_version{version});
    file.add_array(state_part::model, std::array{1.0F, 2.0F});
    file.add(run_checkpoint{
        {.stamp = 7, .committed = {.step = step}, .workers = {{"shed", 5, 0, true, false}}}});
    file.publish();
    return path;
  }

  std::uint64_t newest_step() {
    const auto found = newest_checkpoint(folder.path(), [&](const auto&) { ++warnings; });
    return found ? found->state.committed.step : 0;
  }

  testing::scratch_folder folder;
  int warnings = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checkpoints, on_disk)

BOOST_AUTO_TEST_CASE(a_workers_state_comes_back_across_several_pieces) {
  std::vector<float> values(2 * max_block_size + 3);
  std::iota(values.begin(), values.end(), 0.0F);
  const state_folder states(folder.path(), 1, 2);
  checkpoint_file file(states.path_of(9));
  file.add_array(state_part::residue, values);
  file.add(worker_checkpoint{9, 4});
  BOOST_TEST(!states.load(9));
  file.publish();

  state_folder(folder.path(), 1, 22).keep({});
  auto state = states.load(9).value_or(worker_state{});
  BOOST_TEST(state.updates == 4U);
  BOOST_TEST((state.arrays[state_part::residue] == values));
  states.keep({8});
  BOOST_TEST(!states.load(9));
}

BOOST_AUTO_TEST_CASE(every_changed_byte_and_every_other_length_is_noticed) {
  std::ostringstream content;
  content << std::ifstream(write(1)).rdbuf();
  const auto sound = content.str();
  const auto read = [](const std::string& bytes) {
    std::istringstream file(bytes);
    return read_checkpoint(file, [](const state_piece&) {});
  };
  BOOST_TEST(std::get<run_checkpoint>(read(sound)).workers.at(0).name == "shed");
  for (std::size_t at = 0; at < sound.size(); ++at) {
    auto changed = sound;
    changed[at] ^= 1;
    BOOST_CHECK_THROW(read(changed), protocol_error);
    BOOST_CHECK_THROW(read(sound.substr(0, at)), protocol_error);
  }
  BOOST_CHECK_THROW(read(sound + 'x'), protocol_error);
}

BOOST_AUTO_TEST_CASE(the_newest_sound_checkpoint_is_found) {
  BOOST_TEST(newest_step() == 0U);
  write(90);
  const auto newest = write(100);
  BOOST_TEST(newest_step() == 100U);
  fs::resize_file(newest, 50);
  BOOST_TEST(newest_step() == 90U);
  BOOST_TEST(warnings == 1);
}

BOOST_AUTO_TEST_CASE(another_version_is_refused_rather_than_passed_over) {
  write(1);
  write(2, checkpoint_version + 1);
  BOOST_CHECK_THROW(newest_step(), input_error);
}

BOOST_AUTO_TEST_CASE(an_unfinished_checkpoint_leaves_nothing) {
  checkpoint_file(checkpoint_path(folder.path(), 1)).add(worker_checkpoint{});
  BOOST_TEST(fs::is_empty(folder.path()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace covey
