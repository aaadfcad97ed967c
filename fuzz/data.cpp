// The format, the length of a labels file, that file, then the samples' file.

#include <zip.h>

#include <algorithm>
#include <array>

#include "core/data/source.hpp"
#include "fuzz/target.hpp"
#include "tests/support/idx_writer.hpp"

namespace covey::fuzz {
namespace {

struct example {
  std::string_view name;
  std::string content;
  std::string_view labels_name = "unused";
  std::string labels;
};

std::string npy(std::string_view type, std::string_view order, std::string_view shape,
                std::size_t size) {
  const auto header = "{'descr': '" + std::string(type) +
                      "', 'fortran_order': " + std::string(order) + ", 'shape': (" +
                      std::string(shape) + "), }\n";
  return std::string("\x93NUMPY\1") + '\0' + static_cast<char>(header.size()) + '\0' + header +
         std::string(size, 0);
}

std::string npz(const std::string& x, const std::string& y) {
  const auto path = as_file("seed.npz", {});
  auto* archive = zip_open(path.c_str(), ZIP_TRUNCATE, nullptr);
  zip_file_add(archive, "x.npy", zip_source_buffer(archive, x.data(), x.size(), 0), 0);
  zip_file_add(archive, "y.npy", zip_source_buffer(archive, y.data(), y.size(), 0), 0);
  zip_set_file_compression(archive, 0, ZIP_CM_STORE, 0);
  zip_close(archive);
  return content_of(path);
}

std::vector<example> make_examples() {
  const std::array<std::uint8_t, 12> values{0, 1, 2, 3};
  const auto idx_labels = testing::idx_bytes({2}, std::span(values).first(2));
  const auto pixels = npy("|u1", "False", "2, 2, 2, 3", 24);
  const auto labels = npy("<i8", "False", "2,", 16);
  return {
      {"images-idx3-ubyte", testing::idx_bytes({2, 2, 3}, values), "labels-idx1-ubyte", idx_labels},
      {"x.npy", pixels, "y.npy", labels},
      {"x.npy", npy(">f4", "True", "2, 3", 24), "y.npy", npy("<f2", "False", "2, 1", 4)},
      {"arrays.npz", npz(pixels, labels)},
      {"table.csv", "a,\"b c\",label\r\n1,2.5e1,cat\r\n-3,.5,\"d\"\"og\"\r\n"},
      {"table.csv", "\xef\xbb\xbfy;b\n0,25;2\n1,5;4\n"},
      {"table.tsv", "a\ttarget\n1\t0\n2\t1\n"},
      {"tale.txt", "Über 7 Brücken → 😀\n"},
      {"data_batch_1.bin", std::string(3073, 1)}};
}

const std::vector<example>& examples() {
  static const auto all = make_examples();
  return all;
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  for (const auto& each : examples()) {
    const std::string start{static_cast<char>(all.size()), static_cast<char>(each.labels.size())};
    all.push_back(start + each.labels + each.content);
  }
  return all;
}

void consume(bytes input) {
  const auto& kind = examples()[take_byte(input) % examples().size()];
  const std::size_t wanted = take_byte(input);
  const auto length = std::min(wanted, input.size());
  as_file(kind.labels_name, input.first(length));
  const auto part = load_training(as_file(kind.name, input.subspan(length)), {.length = 4});
  const auto& samples = *part.samples;
  require(samples.size() > 0 && samples.classes() > 0, "a data set is never empty");

  std::vector<float> values(samples.shape().size());
  std::vector<std::int32_t> labels;
  std::vector<float> targets;
  for (const auto index : part.indices) {
    samples.read(index, values);
    samples.append_labels(index, labels, targets);
  }
  const auto is_a_class = [&](std::size_t label) { return label < samples.classes(); };
  require(std::ranges::all_of(labels, is_a_class), "every label is one of the classes");
}

}  // namespace covey::fuzz
