#include "messages/checkpoint_file.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <bit>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "core/error.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian");

constexpr std::array<char, 8> magic{'C', 'O', 'V', 'E', 'Y', 'C', 'K', 'P'};

struct record_head {
  std::uint32_t size = 0;
  std::uint32_t checksum = 0;  ///< Of all records so far, so a lost or moved one is noticed too.
};

std::uint32_t extend(std::uint32_t checksum, std::span<const std::byte> bytes) {
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

class record_reader {
public:
  explicit record_reader(std::istream& file) : file_(file) {
    std::array<char, magic.size()> start{};
    take(start.data(), start.size());
    if (start != magic) throw protocol_error("it does not begin as a checkpoint does");
  }

  checkpoint_record next() {
    record_head head;
    take(&head, sizeof head);
    if (head.size == 0 || head.size > max_record_bytes) {
      throw protocol_error("a record claims {} bytes", head.size);
    }
    bytes_.resize(head.size);
    take(bytes_.data(), bytes_.size());
    checksum_ = extend(checksum_, bytes_);
    if (checksum_ != head.checksum) throw protocol_error("a checksum is wrong");
    return decode_record(bytes_);
  }

private:
  void take(void* to, std::size_t size) {
    if (!file_.read(static_cast<char*>(to), static_cast<std::streamsize>(size))) {
      throw protocol_error("it is cut short");
    }
  }

  std::istream& file_;
  std::vector<std::byte> bytes_;
  std::uint32_t checksum_ = 0;
};

}  // namespace

checkpoint_file::checkpoint_file(fs::path target)
    : target_(std::move(target)), partial_(target_.string() + ".partial") {
  fs::create_directories(target_.parent_path());
  file_ = open(partial_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file_ < 0) fail();
}

checkpoint_file::~checkpoint_file() {
  close(file_);
  unlink(partial_.c_str());
}

void checkpoint_file::add(const checkpoint_record& record) {
  if (lseek(file_, 0, SEEK_CUR) == 0) {
    put(std::as_bytes(std::span(magic)));
    if (!std::holds_alternative<format_version>(record)) add(format_version{});
  }
  const auto bytes = encode_record(record);
  checksum_ = extend(checksum_, bytes);
  const record_head head{static_cast<std::uint32_t>(bytes.size()), checksum_};
  put(std::as_bytes(std::span(&head, 1)));
  put(bytes);
}

void checkpoint_file::add_array(state_part part, std::span<const float> values) {
  for (std::uint32_t index = 0; !values.empty(); ++index) {
    const auto some = values.first(std::min(max_block_size, values.size()));
    add(state_piece{part, index, some});
    values = values.subspan(some.size());
  }
}

void checkpoint_file::publish() {
  if (fsync(file_) != 0 || rename(partial_.c_str(), target_.c_str()) != 0) fail();
  // The new name must be safe before the caller removes an older file.
  const int folder = open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) fail();
  const bool synced = fsync(folder) == 0 || errno == EINVAL;
  close(folder);
  if (!synced) fail();
}

void checkpoint_file::put(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto written = write(file_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void checkpoint_file::fail() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write " + target_.string());
}

checkpoint_record read_checkpoint(std::istream& file, const piece_sink& sink) {
  record_reader records(file);
  auto record = records.next();
  const auto* version = std::get_if<format_version>(&record);
  if (version == nullptr) throw protocol_error("it states no version");
  if (version->number != checkpoint_version) {
    throw input_error("the checkpoint is of version {}, but this covey reads version {}",
                      version->number, checkpoint_version);
  }
  while (const auto* piece = std::get_if<state_piece>(&(record = records.next()))) sink(*piece);
  if (file.peek() != std::istream::traits_type::eof()) throw protocol_error("it goes on too long");
  return record;
}

checkpoint_record read_checkpoint(const fs::path& file, const piece_sink& sink) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    throw protocol_error("it cannot be opened: {}", std::generic_category().message(errno));
  }
  return read_checkpoint(stream, sink);
}

void append_piece(std::vector<float>& array, const state_piece& piece) {
  if (array.size() != piece.index * max_block_size) throw protocol_error("a piece is out of turn");
  array.insert(array.end(), piece.values.begin(), piece.values.end());
}

}  // namespace covey
