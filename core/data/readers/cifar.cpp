#include <algorithm>
#include <fstream>

#include "core/data/format.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

constexpr sample_shape cifar_shape{3, 32, 32};

/// A record is some label bytes, of which the last is the finest, and then the pixels.
struct cifar_variant {
  std::size_t label_bytes;
  std::size_t classes;
  std::string_view names_file;
};

constexpr cifar_variant cifar_10{1, 10, "batches.meta.txt"};
constexpr cifar_variant cifar_100{2, 100, "fine_label_names.txt"};

std::optional<part_name> part_of(const fs::path& file) {
  const auto name = lower_case(file.filename().string());
  if (name == "train.bin" || (name.starts_with("data_batch") && name.ends_with(".bin"))) {
    return part_name::train;
  }
  if (name == "test.bin" || name == "test_batch.bin") return part_name::test;
  return {};
}

std::optional<part_files> find_cifar(const fs::path& place, part_name part) {
  auto files = fs::is_directory(place) ? entries_of(place) : std::vector{place};
  if (std::ranges::count(files, place / "data_batch_1") > 0) {
    throw input_error("{}: this is CIFAR's pickled Python version; get its binary version",
                      place.string());
  }
  std::erase_if(files, [&](const fs::path& file) { return part_of(file) != part; });
  if (files.empty()) return {};
  return part_files{files};
}

/// The class names in the file beside the data. Empty unless they are complete and sorted, as the
/// published ones are, since sorting them later would change the labels.
std::vector<std::string> names_beside(const fs::path& file, const cifar_variant& kind) {
  std::vector<std::string> names;
  std::ifstream list(file.parent_path() / kind.names_file);
  for (std::string name; list >> name;) names.push_back(name);
  if (names.size() != kind.classes || !std::ranges::is_sorted(names)) names.clear();
  return names;
}

stored_data read_cifar(const part_files& files, const data_options& /*options*/) {
  const auto& first = files.paths.front();
  const auto& kind =
      lower_case(first.stem().string()).find("batch") != std::string::npos ? cifar_10 : cifar_100;
  const auto record = kind.label_bytes + cifar_shape.size();
  stored_data data{.origin = first.string(),
                   .shape = cifar_shape,
                   .of_pixels = true,
                   .class_names = names_beside(first, kind)};
  std::vector<std::size_t> starts;
  std::vector<sample_reader> readers;
  for (const auto& file : files.paths) {
    const auto store = std::make_shared<file_store>(file);
    if (store->size() == 0 || store->size() % record != 0) {
      throw input_error("{}: truncated: {} bytes are not whole CIFAR-{} records of {}",
                        file.string(), store->size(), kind.classes, record);
    }
    starts.push_back(data.labels.size());
    readers.push_back(pixel_reader(store, kind.label_bytes, record));
    for (std::uint64_t at = 0; at < store->size(); at += record) {
      std::byte label{};
      store->read(at + kind.label_bytes - 1, {&label, 1});
      data.labels.push_back(std::to_integer<std::int32_t>(label));
      if (std::to_integer<std::size_t>(label) >= kind.classes) {
        throw input_error("{}: record {}: label {} is out of range for CIFAR-{}", file.string(),
                          at / record, data.labels.back(), kind.classes);
      }
    }
  }
  data.size = data.labels.size();
  data.read = [starts, readers](std::size_t index, std::span<float> out) {
    const auto file = std::ranges::upper_bound(starts, index) - starts.begin() - 1;
    readers[file](index - starts[file], out);
  };
  return data;
}

}  // namespace

const data_format cifar_format{find_cifar, read_cifar};

}  // namespace covey
