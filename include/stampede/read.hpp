#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stampede/dataset.hpp"
#include "stampede/option_table.hpp"

#pragma GCC visibility push(default)
namespace stampede {

/// Files that are read one after another, as one set of rows. "-" is standard input.
using Paths = std::vector<std::filesystem::path>;

enum class DataFormat { libsvm, table };

std::string_view name_of(DataFormat format);
std::span<const std::string_view> names_of(DataFormat kind);

struct ReadProgress {
    std::size_t rows = 0;
    std::uint64_t bytes = 0;                   ///< Taken from the files so far, before decompression.
    std::optional<std::uint64_t> total_bytes;  ///< Unknown for a pipe.
};

/// How to read LIBSVM files and tables. An option left empty is recognised from the file. A column is given by its name
/// or by its number from 1.
struct ReadOptions {
    std::optional<DataFormat> input_format{};
    std::optional<std::string> encoding{};  ///< Any name that iconv knows; UTF-8 by default.
    /// Lines to pass over at the top of each file.
    std::optional<std::size_t> skip_lines{};
    bool skip_bad_rows = false;  ///< Counts and reports rows that cannot be read, instead of failing.

    std::optional<std::string> separator{};  ///< One or more characters, "tab", or "whitespace" for aligned columns.
    std::optional<std::string> decimal{};    ///< The decimal mark: "." or ",".
    std::optional<bool> header{};
    /// The fields that are missing, besides the empty one. By default NA, N/A, NaN, null and ?, in any letter case.
    std::vector<std::string> missing{};

    std::optional<std::string> label{};  ///< By default the one column called label, target, class or y.
    std::optional<std::string> weight{};
    std::optional<std::string> offset{};       ///< A column that is added to the score.
    std::optional<std::string> exposure{};     ///< A column whose logarithm is added to the score.
    std::optional<std::string> weight_file{};  ///< One weight a line, for the rows of LIBSVM files.
    std::vector<std::string> ignore{};
    std::vector<std::string> numeric{};
    std::vector<std::string> categorical{};
    std::vector<std::string> text{};   ///< Columns whose words are the features.
    bool word_pairs = false;           ///< Adds each pair of adjacent words.
    std::vector<std::string> cross{};  ///< Products of columns, each written as "a,b".
    /// Hashes categories and words into 2^bits features, instead of keeping a dictionary.
    std::optional<int> hash_bits{};
    bool fold_case = false;  ///< Labels and categories that differ only in letter case are the same.
    bool keep_case = false;  ///< They are different.
    /// Reads a table with the column roles, number style and means of an earlier model. The options above override
    /// them.
    std::optional<InputSchema> like{};

    /// The bytes that the process may keep in memory; by default what the machine and its cgroup allow.
    std::optional<std::uint64_t> memory{};
    std::optional<int> threads{};  ///< By default the CPUs that the process may use.

    /// Both run on the calling thread. An exception from either ends the reading and reaches the caller.
    std::function<void(const ReadProgress&)> progress{};
    std::function<void(std::string_view)> notice{};  ///< Gets a sentence for each guess made and each thing left out.
};

/// Every option that can be given as text. Those of the group "Input" apply to prediction too.
OptionTable<ReadOptions> read_option_table();

/// Reads LIBSVM text, a table or the binary data format, compressed or not. Throws `DataError`, naming file, line and
/// token, or `UsageError` for an option that does not apply to the file.
Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options = {});
Dataset read_datasets(const Paths& paths, const ReadOptions& options = {});

/// Reads more rows, for validation, say, with the columns taken as they were for `earlier` and the same means for
/// missing numbers. The options on columns are those of `earlier`, whatever `options` says.
Dataset read_like(const Dataset& earlier, const Paths& paths, const ReadOptions& options = {});

/// Reads files, or an endless pipe, a batch at a time. The first batch settles the types of a table's columns and the
/// means for its missing numbers. Memory stays constant but for new categories and words, which `hash_bits` avoids.
class BatchReader {
public:
    explicit BatchReader(Paths paths, const ReadOptions& options = {});
    BatchReader(const BatchReader&) = delete;
    BatchReader& operator=(const BatchReader&) = delete;
    ~BatchReader();

    /// The next few megabytes of rows, and more until there are `rows` of them; empty at the end. A file in the binary
    /// format comes as one batch.
    std::optional<Dataset> next(std::size_t rows = 1);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace stampede
#pragma GCC visibility pop
