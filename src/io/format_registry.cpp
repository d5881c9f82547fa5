#include "io/format_registry.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <tuple>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/usage_errors.hpp"
#include "io/formats/binary.hpp"
#include "io/formats/csv/csv_reader.hpp"
#include "io/formats/libsvm.hpp"
#include "io/read_option_checks.hpp"
#include "io/serialization/binary_container.hpp"
#include "io/stream/decompressor.hpp"
#include "io/stream/text_file.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

using Match = FormatDescriptor::Match;

/// Enough for every magic number.
constexpr std::size_t kSignatureBytes = 64;

Match match_libsvm(std::string_view head, std::string_view extension) {
    const auto is_libsvm = looks_like_libsvm(head);
    if (is_libsvm == true || extension == ".svm" || extension == ".libsvm") return Match::yes;
    return is_libsvm ? Match::no : Match::possible;
}

Match match_table(std::string_view head, std::string_view extension) {
    if (const auto is_libsvm = looks_like_libsvm(head)) return *is_libsvm ? Match::no : Match::yes;
    if (head.contains("::")) return Match::yes;
    return extension == ".csv" || extension == ".tsv" ? Match::probable : Match::possible;
}

Match match_binary(std::string_view head, std::string_view /*extension*/) {
    return head.starts_with(kDataFile.magic) ? Match::yes : Match::no;
}

/// The formats that `input_format` can select come first, in the order of `DataFormat`.
constexpr std::array kFormats{
    FormatDescriptor{"libsvm", "a LIBSVM file", false, match_libsvm, open_libsvm_reader},
    FormatDescriptor{"table", "a table", true, match_table, open_csv_reader},
    FormatDescriptor{"binary", "in the binary data format", false, match_binary, nullptr, open_data_file},
};

const FormatDescriptor* find_packed_format(std::string_view head) {
    const auto format = std::ranges::find_if(kFormats, [&](const FormatDescriptor& candidate) {
        return candidate.load_samples != nullptr && candidate.match_head(head, {}) == Match::yes;
    });
    return format == kFormats.end() ? nullptr : &*format;
}

/// Returns the first format that matches. If the content is inconclusive, the schema decides before the extension.
const FormatDescriptor& detect_format(const InputFile& file, const ReadRequest& request, const Schema& schema) {
    if (request.options.input_format) return kFormats.at(std::to_underlying(*request.options.input_format));
    const std::string extension = fold_case(std::filesystem::path(file.name).extension().string());
    const auto get_rank = [&](const FormatDescriptor& format) {
        const Match match = format.match_head(file.text.get_head(), extension);
        const bool fits_schema = schema.vocabulary && format.is_table == schema.is_table();
        return std::tuple(match == Match::yes, match != Match::no && match != Match::yes && fits_schema, match);
    };
    return *std::ranges::max_element(kFormats, {}, get_rank);
}

/// A slow pipe may have delivered only comments or a header so far. A new table also needs a record for its schema.
void wait_for_first_record(TextFile& file, const Schema& schema) {
    for (std::size_t offset = 0, line_count = 0; file.is_paused();) {
        if (offset == file.get_head().size() && !file.extend_head()) return;
        const std::string_view line =
            file.get_head().substr(offset, measure_first_line(file.get_head().substr(offset)));
        offset += line.size();
        if (line.starts_with('#') || line.starts_with("sep=") ||
            line.find_first_not_of(" \t\r\n") == std::string_view::npos)
            continue;
        if (++line_count > 1 || schema.vocabulary || looks_like_libsvm(line) == true) return;
    }
}

void reject_options_for_numbered_features(const InputFile& file, const FormatDescriptor& format,
                                          const ReadRequest& request) {
    const std::string reason =
        format_text("{} is {}; if it is not, set `input_format=table`", file.name, format.description);
    reject_table_options(request.options, reason);
    reject_options({{"keep", !request.passthrough_columns.empty()}}, reason);
}

}  // namespace

std::span<const std::string_view> names_of(DataFormat /*kind*/) {
    static constexpr std::array kNames{kFormats[0].name, kFormats[1].name};
    return kNames;
}

std::string_view name_of(DataFormat format) {
    return kFormats.at(std::to_underlying(format)).name;
}

std::optional<Samples> load_packed_samples(const Paths& paths, const ReadRequest& request, const Schema& schema) {
    std::string head(kSignatureBytes, '\0');
    if (std::error_code error; paths.size() == 1 && std::filesystem::is_regular_file(paths[0], error))
        std::ifstream(paths[0], std::ios::binary).read(head.data(), std::ssize(head));
    const FormatDescriptor* format = find_packed_format(head);
    if (!request.communicator.any(format != nullptr)) return std::nullopt;
    if (request.sharding.get_shard_count() != request.communicator.get_rank_count())
        throw DataError("each binary data file numbers its features differently, so every rank must read the same one");
    return format->load_samples(paths[0], request, schema);
}

void require_text(const InputFile& file) {
    constexpr std::size_t kTarMagicOffset = 257;
    const std::string_view head = file.text.get_head();
    const auto reject_if = [&](bool condition, std::string_view message) {
        if (condition) throw DataError(format_text("{}: {}", file.name, message));
    };
    if (const FormatDescriptor* format = find_packed_format(head)) {
        throw DataError(
            format_text("{}: is {}, which must be the only input and an uncompressed regular file; convert "
                        "the text files together",
                        file.name, format->description));
    }
    reject_if(head.starts_with(kModelFile.magic), "is a model, not data");
    reject_if(head.starts_with("PK\3\4"), "is a zip archive or a workbook; extract it, or save it as CSV");
    reject_if(is_compressed(head), "is compressed twice; decompress it once");
    if (!head.substr(0, kSignatureBytes).contains('\0')) return;
    reject_if(head.find("ustar", kTarMagicOffset) == kTarMagicOffset,
              "is a tar archive; extract it, or pipe the output of tar -xOf");
    reject_if(true, "is not UTF-8 text; if it is text, specify the encoding, as in `encoding=utf-16`");
}

std::unique_ptr<RowReader> open_row_reader(const InputFile& file, const ReadRequest& request, Schema& schema) {
    wait_for_first_record(file.text, schema);
    const FormatDescriptor& format = detect_format(file, request, schema);
    if (schema.vocabulary && schema.is_table() != format.is_table) {
        throw DataError(format_text(
            "{}: looks like {}, but {} {}; `input_format` overrides the detection", file.name, format.description,
            schema.stage == Schema::Stage::fixed ? "the model was trained on" : "the previous file had",
            format.is_table ? "numbered features" : "a table"));
    }
    if (!format.is_table) reject_options_for_numbered_features(file, format, request);
    return format.open_reader(file, request, schema);
}

}  // namespace stampede
