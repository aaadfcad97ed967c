#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

#include "messages/checkpoint_record.hpp"

// A checkpoint file is a stream of small records, so neither end needs memory for a whole array.

namespace covey {

/// Writes beside `target`, which appears whole or not at all. Failures are `std::system_error`s,
/// and a writer that ends before `publish` leaves nothing behind.
class checkpoint_file {
public:
  /// Creates the folder if need be.
  explicit checkpoint_file(std::filesystem::path target);
  checkpoint_file(const checkpoint_file&) = delete;
  checkpoint_file& operator=(const checkpoint_file&) = delete;
  ~checkpoint_file();

  /// Pieces in any order, and a header last.
  void add(const checkpoint_record& record);
  void add_array(state_part part, std::span<const float> values);

  /// Returns once the file would survive a loss of power. This is the slow part.
  void publish();

private:
  void put(std::span<const std::byte> bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path target_;
  std::filesystem::path partial_;
  int file_ = -1;
  std::uint32_t checksum_ = 0;
};

/// The piece lasts until the call returns.
using piece_sink = std::function<void(const state_piece&)>;

/// Takes any bytes, and returns the header that ends them. Throws `protocol_error` for damage,
/// and `input_error` for a sound file of another version.
checkpoint_record read_checkpoint(std::istream& file, const piece_sink& sink);
checkpoint_record read_checkpoint(const std::filesystem::path& file, const piece_sink& sink);

/// Undoes `add_array`, a piece at a time.
void append_piece(std::vector<float>& array, const state_piece& piece);

}  // namespace covey
