#include <boost/test/unit_test.hpp>

#include <sys/wait.h>

#include <cmath>
#include <cstdlib>
#include <thread>

#include "core/formats/npy_writer.hpp"
#include "core/formats/picture.hpp"
#include "core/formats/stored_array.hpp"
#include "core/items/item_source.hpp"
#include "tests/core/formats/written_files.hpp"

using namespace covey;
using testing::expect_refusal;
using numbers = std::vector<double>;
using spec_list = std::vector<tensor_spec>;

namespace {

constexpr auto n = free_axis;

std::string file(std::string_view name) {
  static const testing::written_files folder("tests/core/formats/write_inputs.py");
  return folder / name;
}

spec_list takes(tensor_shape shape, element_type type = element_type::float32) {
  return {{"input", type, std::move(shape)}};
}

spec_list ids_and_mask() {
  return {{"ids", element_type::int64, {n, 2}}, {"mask", element_type::float32, {n}}};
}

std::vector<input_item> items_of(std::vector<std::string> names, const spec_list& inputs,
                                 preprocessing preparation = {}, std::uint64_t repeat = 1) {
  for (auto& name : names) name = file(name);
  const auto source = open_items({names, std::move(preparation), repeat}, inputs);
  std::vector<input_item> items;
  while (auto item = source->next()) {
    for (std::size_t i = 0; i < item->inputs.size(); ++i)
      BOOST_TEST(fits(item->inputs[i], inputs[i]));
    items.push_back(std::move(*item));
  }
  return items;
}

numbers values_of(const input_item& item, std::size_t input = 0) {
  const auto& value = item.inputs.at(input);
  numbers values(element_count(value.shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = number_at(value, i);
  return values;
}

/// From the pixels that Pillow gave.
int largest_difference(const picture& ours, const std::string& name) {
  const auto stored = open_npy(file(name + ".npy"));
  std::vector<std::uint8_t> theirs(element_count(stored.shape));
  stored.read(0, std::as_writable_bytes(std::span(theirs)));
  BOOST_REQUIRE(std::cmp_equal(ours.height, stored.shape[0]));
  BOOST_REQUIRE(std::cmp_equal(ours.width, stored.shape[1]));
  int largest = 0;
  for (std::size_t i = 0; i < ours.rgb.size(); ++i) {
    largest = std::max(largest, std::abs(ours.rgb[i] - theirs[i]));
  }
  return largest;
}

/// As an address, a file counts as a stream, which breaks at the file's end.
std::unique_ptr<item_source> open_stream(bool drop_stale) {
  return open_items({.sources = {"file://" + file("clip.mkv")}, .drop_stale = drop_stale},
                    takes({1, 2, 2, 3}, element_type::uint8));
}

input_item next_of(item_source& source) { return source.next().value_or(input_item{}); }

}  // namespace

BOOST_AUTO_TEST_SUITE(array_inputs)

BOOST_AUTO_TEST_CASE(every_way_of_saving_an_array_gives_the_same_rows) {
  for (const auto* name : {"plain.npy", "fortran.npy", "big_endian.npy", "half.npy", "whole.npy",
                           "stored.npz", "packed.npz", "raw.pb", "typed.pb"}) {
    const auto items = items_of({name}, takes({n, 2, 3}));
    BOOST_REQUIRE(items.size() == 5);
    BOOST_TEST(values_of(items[3]) == (numbers{18, 19, 20, 21, 22, 23}), name);
  }
}

BOOST_AUTO_TEST_CASE(a_fixed_batch_is_padded_with_its_last_row) {
  const auto items = items_of({"plain.npy"}, takes({2, 2, 3}));
  BOOST_REQUIRE(items.size() == 3);
  BOOST_TEST(items[1].rows == 2);
  BOOST_TEST(items[2].rows == 1);
  BOOST_TEST(values_of(items[2]) == (numbers{24, 25, 26, 27, 28, 29, 24, 25, 26, 27, 28, 29}));
}

BOOST_AUTO_TEST_CASE(the_model_or_the_file_may_lack_the_batch_axis) {
  BOOST_TEST(items_of({"plain.npy"}, takes({2, 3})).size() == 5);
  BOOST_TEST(items_of({"one_row.npy"}, takes({n, 2, 3})).size() == 1);
  BOOST_TEST(items_of({"plain.npy"}, takes({1, 1, 2, 3})).size() == 5);
}

BOOST_AUTO_TEST_CASE(numbers_run_on_across_sources_and_passes) {
  const auto items = items_of({"plain.npy", "one_row.npy"}, takes({n, 2, 3}), {}, 3);
  BOOST_REQUIRE(items.size() == 18);
  BOOST_TEST(items[13].number == 13);
  BOOST_TEST(values_of(items[13])[0] == 6);
}

BOOST_AUTO_TEST_CASE(several_inputs_are_matched_by_name_or_else_by_order) {
  using names = std::vector<std::string>;
  for (const auto& files :
       {names{"pair.npz"}, names{"mask.npy", "ids.npy"}, names{"first.npy", "second.npy"}}) {
    const auto items = items_of(files, ids_and_mask());
    BOOST_REQUIRE(items.size() == 3);
    BOOST_TEST(values_of(items[2], 0) == (numbers{4, 5}));
    BOOST_TEST(values_of(items[2], 1) == (numbers{2}));
  }
}

BOOST_AUTO_TEST_CASE(bytes_for_a_model_of_float_pictures_are_prepared_as_in_training) {
  const auto pixels =
      values_of(items_of({"pixels.npy"}, takes({n, 3, 2, 4}), {.mean = {0, 1, 2}})[0]);
  BOOST_TEST(pixels[1] == 3 / 255.0F);
  BOOST_TEST(pixels[8 + 5] == 16 / 255.0F - 1);
}

BOOST_AUTO_TEST_CASE(a_tables_columns_are_normalised) {
  const auto items = items_of({"ids.npy"}, takes({n, 2}), {.mean = {1, 2}, .deviation = {2}});
  BOOST_TEST(values_of(items[2]) == (numbers{1.5, 1.5}));
}

BOOST_AUTO_TEST_CASE(what_does_not_fit_is_refused_with_both_sides_named) {
  expect_refusal(
      [] {
        items_of({"plain.npy"}, takes({n, 3, 2}));
      },
      {"plain.npy", "float32 [5, 2, 3]", "\"input\"", "float32 [N, 3, 2]"});
  expect_refusal(
      [] {
        items_of({"plain.npy"}, takes({n, 2, 3}, element_type::int64));
      },
      {"float32", "int64"});
  expect_refusal(
      [] {
        items_of({"huge_value.npy"}, takes({n, 1}, element_type::int32));
      },
      {"1099511627776", "int32"});
  expect_refusal([] { items_of({"pair.npz"}, takes({n, 2})); }, {"\"input\"", "mask, ids"});
  expect_refusal([] { items_of({"ids.npy"}, ids_and_mask()); }, {"2 inputs (ids, mask)"});
  expect_refusal([] { items_of({"album"}, takes({n, 7})); }, {"album", "[N, 7]"});
}

BOOST_AUTO_TEST_CASE(inputs_with_different_numbers_of_items_are_refused) {
  expect_refusal([] { items_of({"uneven.npz"}, ids_and_mask()); }, {"different numbers of items"});
}

BOOST_AUTO_TEST_CASE(a_damaged_file_is_refused_with_the_cause) {
  for (const auto& [name, cause] : {std::pair{"cut_plain.npy", "truncated"},
                                    {"cut_packed.npz", "truncated"},
                                    {"cut_raw.pb", "truncated"},
                                    {"flipped.npz", "CRC"},
                                    {"pickled.npy", "pickled"},
                                    {"empty.npy", "no items"},
                                    {"absent.npy", "no such file"}}) {
    expect_refusal([source = name] { items_of({source}, takes({n, 2, 3})); }, {name, cause});
  }
}

BOOST_AUTO_TEST_CASE(numpy_reads_what_was_appended_while_the_writer_still_lives) {
  npy_writer rows(file("rows.npy"));
  npy_writer scalars(file("scalars.npy"));
  for (int i = 0; i < 12; ++i) {
    rows.append(owning<float>(element_type::float32, {1, 2}, {0.5, static_cast<float>(i)}));
    scalars.append(owning<std::int64_t>(element_type::int64, {}, {i}));
  }
  BOOST_CHECK_THROW(rows.append(owning<float>(element_type::float32, {1, 1}, {0})),
                    std::invalid_argument);
  rows.flush();
  scalars.flush();
  const auto* script =
      "import sys, numpy\nfor a in map(numpy.load, sys.argv[1:]): print(a.shape, a.dtype, a.sum())";
  BOOST_TEST(testing::python({"-c", script, file("rows.npy"), file("scalars.npy")}) ==
             "(12, 2) float32 72.0\n(12,) int64 66\n");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(picture_inputs)

BOOST_AUTO_TEST_CASE(every_kind_of_picture_is_decoded_as_pillow_decodes_it) {
  std::vector<std::string> names{"photo.png",  "photo.JPG",  "progressive.jpeg", "inks.jpg",
                                 "grey.jpg",   "alpha.png",  "deep.png",         "mode_L.png",
                                 "mode_P.png", "mode_1.png", "mode_LA.png"};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    for (const auto* kind : {".jpg", ".png"})
      names.push_back("turned_" + std::to_string(orientation) + kind);
  }
  for (const auto& name : names) {
    BOOST_TEST(
        largest_difference(read_picture(file(name)), name) <= (name.ends_with("png") ? 0 : 1),
        name);
  }
}

BOOST_AUTO_TEST_CASE(resizing_is_within_one_level_of_pillows) {
  const auto photo = read_picture(file("photo.png"));
  BOOST_TEST(largest_difference(resized(photo, 8, 11), "8x11") <= 1);
  BOOST_TEST(largest_difference(resized(photo, 64, 64), "64x64") <= 1);
  BOOST_TEST(largest_difference(resized(photo, 20, 90), "20x90") <= 1);
}

BOOST_AUTO_TEST_CASE(a_picture_takes_the_models_layout_and_type) {
  const auto prepared = [](const spec_list& inputs, preprocessing preparation) {
    return values_of(items_of({"album/a.png"}, inputs, std::move(preparation))[0]);
  };
  constexpr auto byte = element_type::uint8;
  BOOST_TEST(prepared(takes({n, 3, 1, 2}), {}) == (numbers{1, 1, 0.2F, 0.2F, 0, 0}));
  BOOST_TEST(prepared(takes({1, 2, 1, 3}, byte), {.channels = channel_order::bgr}) ==
             (numbers{0, 51, 255, 0, 51, 255}));
  BOOST_TEST(prepared(takes({n, 3, n, n}),
                      {.height = 1, .width = 1, .mean = {0, 0.2F, 1}, .deviation = {0.5}}) ==
             (numbers{2, 0, -2}));
  BOOST_TEST(prepared(takes({1, 1, 3, 2}, byte), {.letterbox = true}) ==
             (numbers{114, 114, 106, 106, 114, 114}));
  BOOST_TEST(prepared(takes({n, 3, n, n}), {}).size() == 3 * 2 * 4);
}

BOOST_AUTO_TEST_CASE(an_unreadable_picture_is_named_and_the_stream_goes_on) {
  const auto items = items_of({"album"}, takes({1, 3, 4, 4}));
  BOOST_REQUIRE(items.size() == 4);
  BOOST_TEST(items[1].error.starts_with(file("album/b/cut.jpg") + ": damaged"));
  BOOST_TEST(items[2].error.starts_with(file("album/b/cut.png") + ": damaged"));
  BOOST_TEST(items[3].name == file("album/c.PNG"));
  BOOST_TEST(items[3].inputs.size() == 1);
}

BOOST_AUTO_TEST_CASE(notes_come_back_from_a_models_metadata) {
  const model_notes notes{
      {3, 4, true, channel_order::bgr, {0.485F}, {0.1F, 2, 3}}, {"a\n", "é"}, {"x"}};
  const auto back = notes_in(metadata_of(notes));
  BOOST_TEST((back.preparation == notes.preparation));
  BOOST_TEST(back.class_names == notes.class_names);
  BOOST_TEST(back.columns == notes.columns);
  BOOST_TEST(notes_in({{"author", "someone"}}).class_names.empty());
  expect_refusal([] { notes_in({{"covey.notes", "{"}}); }, {"damaged"});
  expect_refusal([] { notes_in({{"covey.notes", R"({"version": 2})"}}); }, {"newer"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(video_inputs)

BOOST_AUTO_TEST_CASE(a_file_gives_every_frame_with_its_time) {
  const auto items = items_of({"clip.mkv"}, takes({1, 2, 2, 3}, element_type::uint8));
  BOOST_REQUIRE(items.size() == 10);
  for (std::size_t i = 0; i < items.size(); ++i) {
    BOOST_TEST(values_of(items[i]) == numbers(12, 20.0 * i));
    BOOST_TEST(std::abs(items[i].time.value_or(seconds(-1)).count() - 0.2 * i) < 1e-6);
  }
}

BOOST_AUTO_TEST_CASE(damage_is_reported) {
  BOOST_TEST(items_of({"cut.mkv"}, takes({1, 3, 2, 2})).back().error.starts_with(file("cut.mkv")));
  expect_refusal(
      [] {
        items_of({"album/notes.txt"}, takes({1, 3, 2, 2}));
      },
      {"notes.txt", "vocabulary"});
  expect_refusal(
      [] {
        items_of({"album/.DS_Store"}, takes({1, 3, 2, 2}));
      },
      {".DS_Store", "video"});
}

BOOST_AUTO_TEST_CASE(a_broken_stream_says_so_and_reconnects_and_leaves_no_child) {
  auto source = open_stream(false);
  for (int i = 0; i < 10; ++i) BOOST_TEST(values_of(next_of(*source))[0] == 20 * i);
  BOOST_TEST(next_of(*source).error.ends_with("reconnecting"));
  BOOST_TEST(next_of(*source).number == 11);
  std::jthread closer([&] { source->close(); });
  while (source->next()) continue;
  closer.join();
  source.reset();
  BOOST_TEST(waitpid(-1, nullptr, WNOHANG) == -1);
}

BOOST_AUTO_TEST_CASE(dropped_frames_leave_gaps_in_the_numbers) {
  const auto source = open_stream(true);
  std::uint64_t taken = 0;
  for (auto item = next_of(*source); item.number == taken++; item = next_of(*source)) {
    BOOST_REQUIRE(taken < 100);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  for (int i = 0; i < 2; ++i) {
    const auto item = next_of(*source);
    // Each connection has ten frames and its break.
    if (item.error.empty()) BOOST_TEST(values_of(item)[0] == 20 * (item.number % 11));
  }
}

BOOST_AUTO_TEST_CASE(a_missing_ffmpeg_is_named) {
  const auto clip = file("clip.mkv");
  const std::string path = std::getenv("PATH");
  setenv("PATH", "/nowhere", 1);
  expect_refusal([&] { open_items({{clip}}, takes({1, 3, 2, 2})); }, {"apt-get install ffmpeg"});
  setenv("PATH", path.c_str(), 1);
}

BOOST_AUTO_TEST_SUITE_END()
