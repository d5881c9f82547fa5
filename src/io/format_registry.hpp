#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "data/samples.hpp"
#include "io/read_request.hpp"
#include "io/row_reader.hpp"
#include "io/schema/schema.hpp"

namespace stampede {

/// An input format. Exactly one of `open_reader` and `load_samples` is set.
struct FormatDescriptor {
    enum class Match { no, possible, probable, yes };

    std::string_view name;
    std::string_view description;  ///< Completes "the file is ...".
    bool is_table = false;         ///< Whether it has named columns instead of numbered features.
    Match (*match_head)(std::string_view head, std::string_view extension) = nullptr;

    /// Completes `schema` if this is the first file with rows, and advances `file` to its first record. Returns null
    /// for a file without rows, which must not affect the schema.
    std::unique_ptr<RowReader> (*open_reader)(const InputFile& file, const ReadRequest& request,
                                              Schema& schema) = nullptr;

    /// For a format that stores packed rows, which are memory-mapped instead of decoded.
    Samples (*load_samples)(const std::filesystem::path& path, const ReadRequest& request,
                            const Schema& schema) = nullptr;
};

/// Returns the rows of `paths` if it is a single file in a packed format.
std::optional<Samples> load_packed_samples(const Paths& paths, const ReadRequest& request, const Schema& schema);

/// Throws `DataError` for the kinds of file that are mistaken for text, such as archives.
void require_text(const InputFile& file);

/// Opens `file` in the format that the options specify or its head matches. See `FormatDescriptor::open_reader`.
std::unique_ptr<RowReader> open_row_reader(const InputFile& file, const ReadRequest& request, Schema& schema);

}  // namespace stampede
