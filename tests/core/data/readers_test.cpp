#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/data/batches.hpp"
#include "tests/core/data/expectations.hpp"

using namespace covey;
using testing::expect_refusal;
using testing::labels_of;
using testing::values_of;
using label_list = std::vector<std::int32_t>;

namespace {

std::string written(std::string_view name) {
  static const testing::written_files files("tests/core/data/write_data.py");
  return files / name;
}

std::shared_ptr<const dataset> load(std::string_view name, const data_options& options = {}) {
  return load_training(written(name), options).samples;
}

void expect_refused(std::string_view name, std::string_view cause) {
  expect_refusal([&] { load(name); }, {written(name), cause});
}

std::vector<float> counting_pixels(std::size_t count) {
  std::vector<float> pixels(count);
  for (std::size_t i = 0; i < count; ++i) pixels[i] = static_cast<float>(i) / 255;
  return pixels;
}

template <class T>
std::vector<T> copy_of(std::span<const T> values) {
  return {values.begin(), values.end()};
}

std::string cifar_record(std::string labels, char pixel) { return labels.append(3072, pixel); }

}  // namespace

BOOST_AUTO_TEST_SUITE(arrays)

BOOST_AUTO_TEST_CASE(every_way_of_saving_gives_the_same_samples) {
  for (const auto* name : {"plain", "plain/x.npy", "fortran", "big_endian", "float64", "uint8",
                           "channels_last", "one_hot", "stored.npz", "packed.npz"}) {
    const auto samples = load(name);
    BOOST_TEST((samples->shape() == sample_shape{3, 2, 4}), name);
    BOOST_TEST(values_of(*samples) == counting_pixels(96), name);
    BOOST_TEST(labels_of(*samples) == (label_list{2, 0, 1, 2}), name);
  }
}

BOOST_AUTO_TEST_CASE(a_keras_archive_has_two_parts_with_one_list_of_classes) {
  const auto source = load_source(written("keras.npz"), 0);
  BOOST_TEST(class_counts(source.train) == (std::vector<std::uint64_t>{1, 1, 0}));
  BOOST_TEST(class_counts(source.test) == (std::vector<std::uint64_t>{0, 0, 1}));
  BOOST_TEST(values_of(*source.test.samples) == counting_pixels(24));
}

BOOST_AUTO_TEST_CASE(answers_with_fractions_are_targets) {
  batch_source source(load_training(written("measures.npz")), 2, 0, 0);
  BOOST_TEST(copy_of(source.at(1).targets) == (std::vector{1.0F, 1.25F, 1.5F, 1.75F}));
}

BOOST_AUTO_TEST_CASE(samples_are_normalised_by_channel_and_must_fit_the_model) {
  const auto samples = load("uint8", {.preparation = {.mean = {0, 1, 2}, .deviation = {0.5F}},
                                      .shape = sample_shape{3, 0, 0}});
  const auto values = values_of(*samples, 0);
  BOOST_TEST(values[8] == (8 / 255.0F - 1) * 2);
  BOOST_TEST(values[17] == (17 / 255.0F - 2) * 2);
  expect_refusal(
      [] {
        load("uint8", {.shape = sample_shape{1, 28, 28}});
      },
      {"3 x 2 x 4", "1 x 28 x 28"});
}

BOOST_AUTO_TEST_CASE(bad_arrays_are_refused_with_the_cause) {
  expect_refused("cut", "truncated");
  expect_refused("cut.npz", "truncated");
  expect_refused("pickled", "pickled");
  expect_refused("terabytes", "header promises");
  expect_refused("nan", "row 2 holds NaN");
  expect_refused("negative", "row 2: label -1 is out of range");
  expect_refused("vast_label", "row 1: label");
  expect_refused("two_hot", "row 1 is not one-hot");
  expect_refused("uneven", "has 3 labels");
  expect_refused("misnamed.npz", "its arrays are a, b");
  expect_refusal([] { load("plain", {.classes = numbered_classes(2)}); },
                 {"sample 0", "\"2\" is out of range"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(picture_folders)

BOOST_AUTO_TEST_CASE(every_way_of_saving_gives_the_same_picture) {
  const auto samples = load("forms");
  BOOST_TEST(samples->class_names() == (class_list{"Dog", "cat"}));
  BOOST_TEST(labels_of(*samples) == (label_list{0, 0, 0, 0, 1, 1, 1, 1}));
  BOOST_TEST((samples->shape() == sample_shape{3, 8, 16}));
  const auto values = values_of(*samples);
  float worst = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    worst = std::max(worst, std::abs(values[i] - (i % 16 < 8 ? 0.2F : 0.8F)));
  }
  BOOST_TEST(worst < 1.5F / 255);
}

BOOST_AUTO_TEST_CASE(pictures_take_the_models_size_which_the_notes_keep) {
  const auto samples = load("forms", {.shape = sample_shape{1, 5, 6}});
  BOOST_TEST(values_of(*samples, 0).back() == 0.8F);
  BOOST_TEST(samples->notes().preparation.width == 6);
  BOOST_TEST(samples->notes().class_names == samples->class_names());
}

BOOST_AUTO_TEST_CASE(parts_agree_on_classes_of_which_one_may_be_called_train) {
  const auto source = load_source(written("parts"), 0);
  BOOST_TEST(source.test.samples->class_names() == (class_list{"bus", "car", "train"}));
  BOOST_TEST(labels_of(*source.train.samples) == (label_list{0, 2}));
  BOOST_TEST(labels_of(*source.test.samples) == label_list{1});
  BOOST_TEST(load("parts/train")->class_names() == (class_list{"bus", "train"}));
}

BOOST_AUTO_TEST_CASE(a_picture_that_cannot_be_used_is_refused_before_training) {
  expect_refused("cut_png", "1.png: damaged or truncated");
  expect_refused("cut_jpeg", "1.jpg: damaged or truncated");
  expect_refused("bitmap", "1.bmp: neither a JPEG nor a PNG");
  expect_refused("unfiled", "2.png: this picture has no class");
}

BOOST_AUTO_TEST_CASE(a_batch_that_was_read_ahead_is_the_one_that_is_read_on_demand) {
  const auto part = load_training(written("forms"), {.augment = {.flip = true, .crop = true}});
  batch_source used(part, 3, 1, 2);
  for (const std::uint64_t index : {0, 1, 2, 2, 3, 9, 10, 4}) {
    batch_source fresh(part, 3, 1, 2);
    BOOST_TEST(copy_of(used.at(index).inputs) == copy_of(fresh.at(index).inputs));
  }
}

BOOST_AUTO_TEST_CASE(flips_and_crops_move_the_picture_by_up_to_an_eighth_of_its_side) {
  std::vector<std::uint8_t> pixels(64);
  pixels[2 * 8 + 1] = 255;
  const data_options options{.augment = {.flip = true, .crop = true}};
  batch_source source({testing::samples_in_memory({1, 8, 8}, pixels, {0}, options), {0}}, 1, 0, 0);
  std::set<std::ptrdiff_t> places;
  for (std::uint64_t index = 0; index < 300; ++index) {
    const auto inputs = source.at(index).inputs;
    places.insert(std::ranges::find(inputs, 1.0F) - inputs.begin());
  }
  BOOST_TEST(places == (std::set<std::ptrdiff_t>{8, 9, 10, 13, 14, 15, 16, 17, 18, 21, 22, 23, 24,
                                                 25, 26, 29, 30, 31}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(cifar_10_joins_its_batches_and_cifar_100_takes_the_fine_label) {
  const testing::scratch_folder folder;
  folder.write("10/data_batch_1.bin", cifar_record("\x09", 51) + cifar_record("\x01", 0));
  folder.write("10/data_batch_2.bin", cifar_record("\x03", 102));
  folder.write("10/test_batch.bin", cifar_record("\x02", 0));
  const auto source = load_source(folder / "10", 0);
  BOOST_TEST(labels_of(*source.train.samples) == (label_list{9, 1, 3}));
  BOOST_TEST(values_of(*source.train.samples, 2) == std::vector(3072, 0.4F));
  BOOST_TEST(labels_of(*source.test.samples) == label_list{2});

  folder.write("100/train.bin", cifar_record("\x13\x63", 0));
  BOOST_TEST(labels_of(*load_training(folder / "100").samples) == label_list{99});
  folder.write("100/train.bin", cifar_record("\x13\x64", 0));
  expect_refusal([&] { load_training(folder / "100"); }, {"record 0", "100 is out of range"});
  folder.write("100/train.bin", cifar_record("\x13", 0));
  expect_refusal([&] { load_training(folder / "100"); }, {"train.bin: truncated"});
}

BOOST_AUTO_TEST_CASE(a_text_is_labelled_with_its_next_characters_and_tested_on_its_end) {
  const testing::scratch_folder folder;
  const auto file = folder.write("book.txt",
                                 "ab\r\né"
                                 "baab"
                                 "bbbb"
                                 "a");
  const auto source = load_source(file, 0, {.length = 3});
  BOOST_TEST(source.train.samples->class_names() == (class_list{"\n", "a", "b", "é"}));
  BOOST_TEST(source.test.indices == std::vector<std::uint32_t>{2});
  batch_source batches(source.train, 2, 0, 0);
  BOOST_TEST(copy_of(batches.at(0).inputs) == (std::vector<float>{1, 2, 0, 2, 1, 1}));
  BOOST_TEST(copy_of(batches.at(0).labels) == (label_list{2, 0, 3, 1, 1, 2}));

  batch_source agreed(relabelled(source.train, {"\n", "!", "a", "b", "é"}), 1, 0, 0);
  BOOST_TEST(copy_of(agreed.at(0).labels) == (label_list{3, 0, 4}));
  expect_refusal([&] { load_training(file); }, {"13 characters are too few"});
}

BOOST_AUTO_TEST_CASE(lists_of_classes_merge_by_name_or_by_number_but_not_both) {
  const auto merged = [](const class_list& a, const class_list& b) {
    return merge_classes(std::array{a, b});
  };
  BOOST_TEST(merged({"fox", "cat"}, {"dog", "cat"}) == (class_list{"cat", "dog", "fox"}));
  BOOST_TEST(merged({"10"}, {"2"}) == numbered_classes(11));
  expect_refusal([&] { merged({"0", "1"}, {"cat"}); }, {"numbers its classes", "cat"});
}
