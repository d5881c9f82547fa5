#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "io/formats/csv/header_detection.hpp"
#include "io/read_request.hpp"
#include "io/schema/column_binding.hpp"
#include "io/stream/text_file.hpp"

namespace stampede {

/// The properties of one table file that may differ between files with the same schema.
struct TableLayout {
    std::string separator;
    SourceColumns columns;
    /// The header as written, to recognize it in concatenated files. Empty if a data row could equal it.
    std::vector<std::string> header_fields;
    std::vector<HeadRecord> records;  ///< The data records of the file's head that have one field per column.
    Buffer<char> text;                ///< The storage of `records`.
};

/// Detects separator, comments, title and header, and advances `file` to the first data record. `vocabulary` is that of
/// the schema being applied, or null. Throws `DataError` if the layout is ambiguous.
TableLayout detect_layout(TextFile& file, std::string file_name, const ReadRequest& request,
                          const Vocabulary* vocabulary);

/// Whether a record repeats `header`, as in concatenated files. Its first field may keep a byte-order mark, which also
/// prevents the removal of quotes.
template <class GetField>
bool is_repeated_header(std::span<const std::string> header, const GetField& get_field) {
    if (header.size() < 2) return false;
    for (std::size_t index = header.size() - 1; index > 0; --index) {
        if (get_field(index) != header[index]) return false;
    }
    return get_field(0) == header[0] || get_field(0).starts_with(kByteOrderMark);
}

}  // namespace stampede
