#pragma once

#include <functional>
#include <map>

#include "actors/net/link.hpp"

// Files go from the coordinator to its nodes: a model to train, a pipeline's probe and its stages.
// A node asks for a few parts at a time, by the file's hash.

namespace covey {

/// The bytes that a node may have asked for and not yet received.
inline constexpr std::size_t file_window = 4 << 20;

struct offered_file {
  file_id id;
  std::function<shared_bytes(std::uint64_t offset, std::size_t size)> read;
};

/// Its parts share `bytes`, so a file that goes to many nodes is held once.
offered_file file_in_memory(std::string sha256, const shared_bytes& bytes);

class file_server {
public:
  void offer(const offered_file& file) { files_.emplace(file.id.sha256, file); }
  void clear() { files_.clear(); }

  /// A request for a file that is no longer on offer is ignored.
  void serve(const link& to, const file_request& request) const;

  /// Sends the whole file without being asked, as a training node of protocol 1 expects.
  void push(const link& to, const std::string& sha256) const;

private:
  std::map<std::string, offered_file> files_;
};

/// Fetches one file at a time.
class file_fetcher {
public:
  /// Is given the parts in order. It may start the next fetch.
  using sink = std::function<void(std::span<const std::byte> bytes, bool last)>;

  explicit file_fetcher(link coordinator) : coordinator_(std::move(coordinator)) {}

  /// Cancels the fetch before. A file without a hash is one that is pushed.
  void fetch(file_id file, sink append);
  /// Passes the assignment on, with its file in memory if it has one.
  void fetch_model(model_assignment model, std::function<void(model_assignment)> then);
  void cancel() { append_ = nullptr; }

  void on(const file_part& part);
  void on(const file_run& pushed);

private:
  void request_ahead();

  link coordinator_;
  file_id file_;
  sink append_;
  std::uint64_t requested_ = 0;
  std::uint64_t received_ = 0;
};

}  // namespace covey
