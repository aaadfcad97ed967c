#include "actors/cluster/file_transfer.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace covey {
namespace {

shared_bytes part_of(const offered_file& file, std::uint64_t offset) {
  return file.read(offset, std::min<std::uint64_t>(max_part_bytes, file.id.size - offset));
}

}  // namespace

offered_file file_in_memory(std::string sha256, const shared_bytes& bytes) {
  return {{std::move(sha256), bytes.view.size()}, [bytes](std::uint64_t offset, std::size_t size) {
            return shared_bytes{bytes.view.subspan(offset, size), bytes.owner};
          }};
}

void file_server::serve(const link& to, const file_request& request) const {
  const auto found = files_.find(request.sha256);
  if (found == files_.end()) return;
  const auto& file = found->second;
  if (request.offset >= file.id.size) {
    throw protocol_error("it asked for byte {} of a file of {}", request.offset, file.id.size);
  }
  to.send(
      pipeline_message(file_part{request.sha256, request.offset, part_of(file, request.offset)}));
}

void file_server::push(const link& to, const std::string& sha256) const {
  const auto& file = files_.at(sha256);
  for (std::uint64_t offset = 0; offset < file.id.size; offset += max_part_bytes) {
    const auto part = part_of(file, offset);
    to.send(file_run{{packed_block{.bytes = part.view, .owner = part.owner}}});
  }
}

void file_fetcher::fetch(file_id file, sink append) {
  file_ = std::move(file);
  append_ = std::move(append);
  requested_ = received_ = 0;
  request_ahead();
}

void file_fetcher::fetch_model(model_assignment model, std::function<void(model_assignment)> then) {
  if (model.file_bytes == 0) return then(std::move(model));
  const auto file = std::make_shared<std::string>();
  file->reserve(model.file_bytes);
  model.model.file = file;
  fetch({model.file_sha256, model.file_bytes},
        [model, file, then = std::move(then)](auto bytes, bool last) {
          file->append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
          if (last) then(model);
        });
}

void file_fetcher::on(const file_part& part) {
  // Parts of a fetch that was cancelled may still be on their way.
  if (!append_ || part.sha256 != file_.sha256 || part.offset != received_) return;
  received_ += part.bytes.view.size();
  if (received_ > file_.size) {
    throw protocol_error("{} bytes came of a file of {}", received_, file_.size);
  }
  if (received_ == file_.size) return std::exchange(append_, nullptr)(part.bytes.view, true);
  append_(part.bytes.view, false);
  request_ahead();
}

void file_fetcher::on(const file_run& pushed) {
  for (const auto& block : pushed.blocks) on(file_part{"", received_, {block.bytes}});
}

void file_fetcher::request_ahead() {
  const auto limit = file_.sha256.empty() ? 0 : std::min(file_.size, received_ + file_window);
  for (; requested_ < limit; requested_ += max_part_bytes) {
    coordinator_.send(pipeline_message(file_request{file_.sha256, requested_}));
  }
}

}  // namespace covey
