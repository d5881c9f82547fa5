#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/feature_space.hpp"
#include "io/file_sharding.hpp"
#include "parallel/communicator.hpp"
#include "stampede/read.hpp"

namespace stampede {

/// The parameters of one read. They do not change while it runs.
struct ReadRequest {
    ReadOptions options{};
    std::vector<std::string> passthrough_columns{};  ///< Columns whose fields are copied to `RowBlock`.
    /// Small enough that a chunk's text and marks stay in the L2 cache.
    std::size_t chunk_bytes = std::size_t{128} << 10U;
    bool is_streaming = false;  ///< Whether rows from a pipe are delivered when it pauses, instead of in full chunks.
    Communicator communicator{};
    FileSharding sharding{};

    void notify(std::string_view message) const {
        if (options.notice) options.notice(message);
    }

    /// Returns the tokens of the option, or else those of `vocabulary`'s table. `vocabulary` may be null.
    [[nodiscard]] std::span<const std::string> get_missing_tokens(const Vocabulary* vocabulary) const {
        return options.missing.empty() && vocabulary != nullptr ? vocabulary->table->missing_tokens : options.missing;
    }
};

}  // namespace stampede
