#include "apps/serve/request_json.hpp"

#include <nlohmann/json.hpp>

namespace covey {
namespace {

using nlohmann::json;

constexpr std::size_t deepest_nesting = 64;
/// About the memory of an outline. A value counts as its text and a tree's node.
constexpr std::size_t largest_outline = 4 << 20;
constexpr std::size_t node_bytes = 64;

// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
class outliner : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, outliner> {
public:
  outliner(const rapidjson::MemoryStream& text, json& root) : text_(text), root_(root) {}

  bool Null() { return skipped_ > 0 || add(nullptr); }
  bool Bool(bool value) { return skipped_ > 0 || add(value); }
  bool RawNumber(const char* text, std::size_t size, bool /*copy*/) {
    return skipped_ > 0 || (count(size) && add(json::parse(text, text + size, nullptr, false)));
  }
  bool String(const char* text, std::size_t size, bool /*copy*/) {
    return skipped_ > 0 || (count(size) && add(std::string(text, size)));
  }
  bool Key(const char* text, std::size_t size, bool /*copy*/) {
    if (skipped_ == 0 && count(size)) key_.assign(text, size);
    return true;
  }
  bool StartObject() { return open(false); }
  bool StartArray() { return open(true); }
  bool EndObject(std::size_t /*members*/) { return close(); }
  bool EndArray(std::size_t /*entries*/) { return close(); }

private:
  bool count(std::size_t bytes) {
    size_ += bytes;
    if (size_ > largest_outline)
      throw input_error("the request has too much besides its tensors' data");
    return true;
  }

  bool add(json value) {
    count(node_bytes);
    last_ = open_.empty()              ? &root_
            : open_.back()->is_array() ? &open_.back()->emplace_back()
                                       : &(*open_.back())[key_];
    *last_ = std::move(value);
    return true;
  }

  bool open(bool is_list) {
    if (open_.size() + skipped_ == deepest_nesting)
      throw input_error("the request is nested deeper than {} levels", deepest_nesting);
    if (skipped_ > 0) return ++skipped_ > 0;
    const bool is_data = is_list && key_ == "data" && !open_.empty() && open_.back()->is_object();
    add(is_list ? json::array() : json::object());
    if (is_data) {
      last_->push_back(text_.Tell() - 1);
      skipped_ = 1;
    } else {
      open_.push_back(last_);
    }
    return true;
  }

  bool close() {
    if (skipped_ == 0) {
      open_.pop_back();
    } else if (--skipped_ == 0) {
      last_->push_back(text_.Tell());
    }
    return true;
  }

  const rapidjson::MemoryStream& text_;
  json& root_;
  std::vector<json*> open_;
  json* last_ = nullptr;
  std::string key_;
  std::size_t skipped_ = 0;  ///< The levels that are open within a tensor's data.
  std::size_t size_ = 0;
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

}  // namespace

json outline_of_request(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  json root;
  outliner handler(stream, root);
  read_json(stream, handler);
  return root;
}

}  // namespace covey
