#include "core/formats/npy_writer.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/error.hpp"
#include "core/formats/stored_array.hpp"

namespace covey {

npy_writer::npy_writer(std::filesystem::path file)
    : file_(std::move(file)), out_(file_, std::ios::binary) {
  if (!out_) {
    throw input_error("{}: cannot be written: {}", file_.string(),
                      std::generic_category().message(errno));
  }
}

npy_writer::~npy_writer() {
  if (out_.is_open()) write_header();
}

void npy_writer::append(const tensor_value& value) {
  if (size_of(value.type) == 0) {
    throw input_error("{}: NumPy has no such type as this output's", file_.string());
  }
  auto shape = value.shape.empty() ? tensor_shape{1} : value.shape;
  const auto rows = std::exchange(shape[0], shape_.empty() ? 0 : shape_[0]);
  if (shape_.empty()) {
    type_ = value.type;
    shape_ = shape;
    write_header();
  }
  if (value.type != type_ || shape != shape_) {
    throw input_error("{}: cannot join {} to {} along the first axis", file_.string(),
                      describe(value.type, value.shape), describe(type_, shape_));
  }
  out_.write(value.as<char>().data(), static_cast<std::streamsize>(value.bytes.size()));
  check();
  shape_[0] += rows;
}

void npy_writer::finish() {
  write_header();
  check();
}

void npy_writer::write_header() {
  out_.seekp(0) << npy_header_for(type_, shape_.empty() ? tensor_shape{0} : shape_);
  out_.seekp(0, std::ios::end).flush();
}

void npy_writer::check() const {
  if (!out_) throw std::system_error(errno, std::generic_category(), file_.string());
}

}  // namespace covey
