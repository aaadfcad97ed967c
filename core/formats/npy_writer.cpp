#include "core/formats/npy_writer.hpp"

#include <fmt/format.h>

#include <fstream>

#include <utility>
#include "core/formats/append_file.hpp"
#include "core/formats/stored_array.hpp"

namespace covey {

npy_writer::npy_writer(std::filesystem::path file, element_type type, tensor_shape shape)
    : file_(std::move(file)),
      type_(type),
      shape_(std::move(shape)),
      is_flushed_(false),
      has_file_(true) {
  flush();
  resize_file(file_, npy_header_for(type_, shape_).size() + byte_count(type_, shape_));
}

void npy_writer::append(const tensor_value& value) {
  auto shape = value.shape.empty() ? tensor_shape{1} : value.shape;
  shape[0] += rows();
  if (!shape_.empty() &&
      (value.type != type_ ||
       !std::ranges::equal(std::span(shape).subspan(1), std::span(shape_).subspan(1)))) {
    throw std::invalid_argument(fmt::format("{}: cannot join {} to {} along the first axis",
                                            file_.string(), describe(value.type, value.shape),
                                            describe(type_, shape_)));
  }
  unwritten_.append(value.as<char>().begin(), value.as<char>().end());
  is_flushed_ = false;
  type_ = value.type;
  shape_ = std::move(shape);
}

void npy_writer::flush() {
  if (std::exchange(is_flushed_, true)) return;
  const auto header = npy_header_for(type_, shape_);
  const auto bytes = std::exchange(unwritten_, {});
  if (!std::exchange(has_file_, true)) {
    try {
      append_file(file_).append(header + bytes);
    } catch (const std::system_error&) {
      std::error_code ignored;
      std::filesystem::remove(file_, ignored);
      throw;
    }
  } else {
    // The header counts the rows only once they are there.
    append_file(file_).append(bytes);
    if (!(std::ofstream(file_, std::ios::in | std::ios::binary) << header << std::flush)) {
      throw fmt::system_error(errno, "cannot write {}", file_.string());
    }
  }
}

}  // namespace covey
