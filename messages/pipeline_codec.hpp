#pragma once

#include <optional>

#include "messages/fields.hpp"
#include "messages/pipeline.hpp"
#include "pipeline.capnp.h"

namespace covey {

void write_pipeline(schema::PipelineMessage::Builder to, const pipeline_message& content);

/// `owner` keeps a bulk message's bytes, and is null on the control lane.
pipeline_message read_pipeline(schema::PipelineMessage::Reader in, const owner_ptr* owner);

/// What a bulk message needs beside its fixed fields. Unset for a control message.
std::optional<std::size_t> bulk_words(const pipeline_message& content);

}  // namespace covey
