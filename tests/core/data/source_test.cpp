#include "core/data/source.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <future>

#include "tests/core/data/expectations.hpp"
#include "tests/support/idx_writer.hpp"
#include "tests/support/scratch_folder.hpp"

using namespace covey;
using namespace std::string_literals;
using testing::idx_bytes;
using testing::values_of;
using bytes = std::vector<std::uint8_t>;

namespace {

constexpr auto images_name = "train-images-idx3-ubyte";
constexpr auto labels_name = "train-labels-idx1-ubyte";

std::string gzipped(std::string plain) {
  z_stream stream{};
  constexpr int gzip_window_bits = 15 + 16;
  BOOST_REQUIRE(deflateInit2(&stream, 9, Z_DEFLATED, gzip_window_bits, 8, 0) == Z_OK);
  std::string packed(deflateBound(&stream, plain.size()), 0);
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  BOOST_REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string images(std::size_t count) {
  bytes pixels(count * 6);
  std::iota(pixels.begin(), pixels.end(), 0);
  return idx_bytes({count, 2, 3}, pixels);
}

std::string labels(std::size_t count) { return idx_bytes({count}, bytes(count, 1)); }

struct idx_folder {
  void add(const std::string& part, std::size_t count) const {
    testing::write_idx(folder.path(), part, {1, 2, 3}, bytes(count * 6), bytes(count));
  }

  data_source load(std::uint64_t seed = 0) const { return load_source(folder.path(), seed); }

  void expect_refusal(std::initializer_list<std::string_view> phrases) const {
    testing::expect_refusal([this] { load(); }, phrases);
  }

  void expect_images_refused(const std::string& content, std::string_view cause) const {
    add("train", 20);
    const auto file = folder.write(images_name, content);
    expect_refusal({file.string(), cause});
  }

  testing::scratch_folder folder;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sources, idx_folder)

BOOST_AUTO_TEST_CASE(a_file_spelled_out_byte_by_byte_is_read) {
  folder.write(images_name, "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\x00\x33\xff\x66"s);
  folder.write(labels_name, "\0\0\x08\x01\0\0\0\x02\xc8\x03"s);
  const auto samples = load_training(folder.path()).samples;
  BOOST_TEST((samples->shape() == sample_shape{1, 1, 2}));
  BOOST_TEST(samples->size() == 2);
  BOOST_TEST(samples->classes() == 201);
  BOOST_TEST(samples->labels()[1] == 3);
  BOOST_TEST(values_of(*samples, 0) == (std::vector{0.0F, 0.2F}));
  BOOST_TEST(values_of(*samples, 1) == (std::vector{1.0F, 0.4F}));
}

BOOST_AUTO_TEST_CASE(images_may_have_channels) {
  testing::write_idx(folder.path(), "train", {3, 4, 5}, bytes(120), bytes(2));
  BOOST_TEST((load().train.samples->shape() == sample_shape{3, 4, 5}));
}

// The sizes are the published ones; the first image is an ankle boot, class 9.
BOOST_AUTO_TEST_CASE(fashion_mnist_has_ten_equal_classes) {
  BOOST_TEST(is_builtin_source("fashion-mnist"));
  BOOST_TEST(!is_builtin_source("./fashion-mnist"));
  const auto source = load_source("fashion-mnist", 0);
  const auto all = source.train.samples->labels();
  BOOST_TEST(source.train.indices.size() == 60'000);
  BOOST_TEST(source.test.indices.size() == 10'000);
  BOOST_TEST((source.test.samples->shape() == sample_shape{1, 28, 28}));
  BOOST_TEST(all[0] == 9);
  for (int label = 0; label < 10; ++label) {
    BOOST_TEST(std::count(all.begin(), all.end(), label) == 6000);
  }
}

BOOST_AUTO_TEST_CASE(gzip_is_known_by_content_and_not_by_name) {
  folder.write(images_name, gzipped(images(100'000)));
  folder.write(labels_name + ".gz"s, labels(100'000));
  const auto samples = load_training(folder.path()).samples;
  BOOST_TEST(values_of(*samples, 99'999).back() == 599'999 % 256 / 255.0F);
}

BOOST_AUTO_TEST_CASE(the_names_that_people_have_are_found) {
  const std::vector<std::array<std::string, 4>> layouts{
      {"train-images.idx3-ubyte", "train-labels.idx1-ubyte", "t10k-images.idx3-ubyte",
       "t10k-labels.idx1-ubyte"},
      {"TRAIN-IMAGES-IDX3-UBYTE.GZ", "Train-Labels-idx1-ubyte", "T10K-IMAGES-IDX3-UBYTE",
       "t10k-labels.idx1-ubyte.gz"},
      {"emnist-digits-train-images-idx3-ubyte.gz", "emnist-digits-train-labels-idx1-ubyte.gz",
       "emnist-digits-test-images-idx3-ubyte.gz", "emnist-digits-test-labels-idx1-ubyte.gz"},
      {"training_images.idx", "training_labels.idx", "images_test.idx", "labels_test.idx"},
      {"images.idx", "labels.idx", "test images", "test labels"},
  };
  for (const auto& names : layouts) {
    const testing::scratch_folder place;
    place.write(names[0], images(5));
    place.write(names[1], labels(5));
    place.write(names[2], images(3));
    place.write(names[3], labels(3));
    const auto source = load_source(place.path(), 0);
    BOOST_TEST(source.train.indices.size() == 5, names[0]);
    BOOST_TEST(source.test.indices.size() == 3, names[0]);
  }
}

BOOST_AUTO_TEST_CASE(stray_files_and_the_archives_of_unpacked_files_are_ignored) {
  add("train", 5);
  add("t10k", 3);
  for (const auto* name :
       {"README.md", "._train-images-idx3-ubyte", "train-images-idx3-ubyte.gz",
        "train-images-idx3-ubyte.gz.part", "train-images-idx3-ubyte.md5", "train-labels.csv",
        "emnist-digits-mapping.txt", "t10k-images.idx3-ubyte/inside", "labels"}) {
    folder.write(name, "not IDX");
  }
  BOOST_TEST(load().train.indices.size() == 5);
}

BOOST_AUTO_TEST_CASE(without_a_test_part_a_seeded_tenth_is_held_out) {
  add("train", 200);
  const auto source = load(1);
  BOOST_TEST(source.test.indices.size() == 20);
  auto both = source.train.indices;
  both.insert(both.end(), source.test.indices.begin(), source.test.indices.end());
  std::sort(both.begin(), both.end());
  BOOST_TEST(both == testing::numbered_samples(200, 1).indices);
  BOOST_TEST(load(1).test.indices == source.test.indices);
  BOOST_TEST(load(2).test.indices != source.test.indices);
}

BOOST_AUTO_TEST_CASE(a_tenth_of_each_class_is_held_out_and_stays_so_as_the_file_grows) {
  const auto held_of = [&](std::size_t rows) {
    std::string text = "x,label\n";
    for (std::size_t row = 0; row < rows; ++row)
      text += row % 10 == 3 ? "1,rare\n" : row < 1000 ? "2,usual\n" : "3,late\n";
    return load_source(folder.write(std::to_string(rows) + ".csv", text), 7).test;
  };
  const auto before = held_of(1000);
  BOOST_TEST(class_counts(before) == (std::vector<std::uint64_t>{10, 90}));
  auto after = held_of(1234).indices;
  std::erase_if(after, [](auto row) { return row >= 1000; });
  BOOST_TEST(after == before.indices);
}

BOOST_AUTO_TEST_CASE(an_images_file_is_a_source_of_one_part) {
  add("train", 50);
  add("t10k", 3);
  const auto file = (folder / images_name).string();
  BOOST_TEST(load_source(file, 0).test.indices.size() == 5);
  BOOST_TEST(load_training(file).indices.size() == 50);
  BOOST_TEST(load_test(file).indices.size() == 50);
}

BOOST_AUTO_TEST_CASE(a_folders_only_part_serves_for_either_use) {
  add("t10k", 3);
  BOOST_TEST(load().test.indices.size() == 1);
  BOOST_TEST(load_training(folder.path()).indices.size() == 3);
  add("train", 5);
  BOOST_TEST(load_training(folder.path()).indices.size() == 5);
  BOOST_TEST(load_test(folder.path()).indices.size() == 3);
  testing::write_idx(folder / "other", "train", {1, 1, 1}, bytes(7), bytes(7));
  BOOST_TEST(load_test(folder / "other").indices.size() == 7);
}

BOOST_AUTO_TEST_CASE(loads_at_once_share_one_copy_that_goes_with_its_last_holder) {
  add("train", 50'000);
  std::vector<std::future<data_part>> loads(32);
  for (auto& each : loads) {
    each = std::async(std::launch::async, [&] { return load_training(folder / "."); });
  }
  auto first = load_training(folder / images_name).samples;
  for (auto& each : loads) BOOST_TEST(each.get().samples == first);
  const std::weak_ptr watcher = first;
  first.reset();
  BOOST_TEST(watcher.expired());
}

BOOST_AUTO_TEST_CASE(a_changed_file_is_read_again) {
  add("train", 5);
  const auto before = load_training(folder.path());
  add("train", 6);
  BOOST_TEST(load_training(folder.path()).indices.size() == 6);
}

BOOST_AUTO_TEST_CASE(what_is_missing_is_named) {
  testing::expect_refusal([] { load_source("fashion_mnist", 0); },
                          {"fashion_mnist: no such file", "fashion-mnist"});
  expect_refusal({folder.path().string(), "no IDX files"});
  folder.write(images_name, images(5));
  expect_refusal({images_name, "labels file is missing"});
  folder.write(labels_name, labels(5));
  folder.write("t10k-labels-idx1-ubyte", labels(5));
  expect_refusal({"t10k-labels-idx1-ubyte", "images file", "missing"});
  std::filesystem::create_symlink("nowhere", folder / "t10k-images-idx3-ubyte");
  expect_refusal({"t10k-images-idx3-ubyte", "cannot be read"});
}

BOOST_AUTO_TEST_CASE(a_labels_file_is_not_a_source) {
  add("train", 5);
  testing::expect_refusal([&] { load_test(folder / labels_name); }, {labels_name, "images file"});
}

BOOST_AUTO_TEST_CASE(a_choice_between_files_is_refused) {
  add("emnist-digits-train", 5);
  add("emnist-letters-test", 5);
  expect_refusal({"digits-train-images", "letters-test-images", "different data sets"});
  add("emnist-letters-train", 6);
  expect_refusal({"ambiguous", "digits-train-images", "letters-train-images"});
  const auto letters = folder / "emnist-letters-train-images-idx3-ubyte";
  BOOST_TEST(load_training(letters).indices.size() == 6);
  folder.write("emnist-letters-train-labels.idx1-ubyte", labels(6));
  testing::expect_refusal([&] { load_training(letters); }, {"ambiguous", "labels.idx1-ubyte"});
}

BOOST_AUTO_TEST_CASE(a_file_cut_anywhere_is_refused_as_truncated) {
  for (const auto& whole : {images(20), gzipped(images(20))}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      BOOST_TEST_CONTEXT(size) { expect_images_refused(whole.substr(0, size), "truncated"); }
    }
  }
  expect_images_refused(gzipped(images(20).substr(0, 100)), "truncated");
}

BOOST_AUTO_TEST_CASE(a_large_file_that_lacks_only_its_checksum_is_refused_as_truncated) {
  const auto whole = gzipped(images(80'000));
  folder.write(labels_name, labels(80'000));
  folder.write(images_name, whole.substr(0, whole.size() - 8));
  expect_refusal({images_name, "truncated"});
}

BOOST_AUTO_TEST_CASE(a_wrong_checksum_is_refused_as_corrupt) {
  auto packed = gzipped(images(20));
  packed[packed.size() - 8] ^= 1;
  expect_images_refused(packed, "corrupt gzip");
}

BOOST_AUTO_TEST_CASE(bytes_beyond_the_promised_ones_are_refused) {
  expect_images_refused(images(20) + "xyz", "3 bytes follow");
}

BOOST_AUTO_TEST_CASE(a_wrong_magic_number_type_or_rank_is_refused) {
  expect_images_refused("<!DOCTYPE html>", "magic number is 3c 21 44 4f");
  expect_images_refused(images(20).replace(2, 1, "\x0d"), "floats");
  expect_images_refused(labels(20), "rank is 1");
  add("train", 20);
  folder.write(labels_name, images(20));
  expect_refusal({labels_name, "rank is 3"});
}

BOOST_AUTO_TEST_CASE(a_header_that_claims_terabytes_or_overflows_is_refused) {
  for (const std::size_t side : {1U << 20, 1U << 31, ~0U}) {
    const auto header = idx_bytes({20, side, side}, {});
    expect_images_refused(header, "more than the file holds");
    expect_images_refused(gzipped(header), "more than the file holds");
  }
}

BOOST_AUTO_TEST_CASE(too_few_samples_are_refused) {
  expect_images_refused(images(0), "no samples");
  expect_images_refused(idx_bytes({20, 0, 3}, {}), "no samples");
  add("train", 1);
  expect_refusal({images_name, "one sample"});
}

BOOST_AUTO_TEST_CASE(counts_that_differ_are_refused) {
  expect_images_refused(images(19), "has 19 images");
  expect_refusal({labels_name, "has 20 labels"});
}

BOOST_AUTO_TEST_CASE(shapes_that_differ_between_the_parts_are_refused) {
  add("train", 5);
  testing::write_idx(folder.path(), "t10k", {1, 3, 2}, bytes(6), bytes(1));
  expect_refusal({images_name, "1 x 2 x 3", "t10k-images", "1 x 3 x 2"});
}

BOOST_AUTO_TEST_SUITE_END()
