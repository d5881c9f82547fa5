// An input has up to four parts, separated by form feeds: options, one "name=value" per line; rows to read; rows to
// score with a model of the first; and a weight file.

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "base/format.hpp"
#include "fuzz/target.hpp"
#include "io/formats/libsvm.hpp"
#include "io/read_samples.hpp"
#include "models/assemble.hpp"
#include "models/linear/linear_model.hpp"
#include "stampede/predict.hpp"

namespace stampede::fuzz {
namespace {

std::string_view consume_until(std::string_view& text, char delimiter) {
    const std::string_view part = text.substr(0, text.find(delimiter));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    return part;
}

struct FuzzInput {
    explicit FuzzInput(std::string_view input)
        : options(consume_until(input, '\f')),
          rows(consume_until(input, '\f')),
          scored_rows(consume_until(input, '\f')),
          weights(input) {}

    std::string_view options;
    std::string_view rows;
    std::string_view scored_rows;
    std::string_view weights;
};

ReadOptions parse_options(const FuzzInput& parts) {
    constexpr int kMaxFuzzedHashBits = 12;
    static const auto table = read_option_table();
    ReadOptions options{.threads = 1};
    for (std::string_view lines = parts.options; !lines.empty();) {
        std::string_view value = consume_until(lines, '\n');
        const std::string_view name = consume_until(value, '=');
        for (const auto& row : table) {
            if (row.info.name == name) row.set(options, value);
        }
    }
    // The input must not choose a path, nor spend the time on counting empty buckets.
    options.weight_file.reset();
    if (!parts.weights.empty()) options.weight_file = write_scratch_file("weights", parts.weights);
    if (options.hash_bits > kMaxFuzzedHashBits) options.hash_bits = kMaxFuzzedHashBits;
    return options;
}

/// The rows, or the error message.
struct ReadResult {
    ReadResult(const Paths& paths, const ReadRequest& request)
        : error_message(capture_error([&] { samples = read_samples(paths, request); })) {}

    [[nodiscard]] std::string summary() const {
        // Whether a weight file's error or a row's is reported first depends on the chunk size.
        return error_message.empty() ? format_text("labels {}", join(samples.labels.values, " ")) : "rejected";
    }

    Samples samples;
    std::string error_message;
};

/// Training would take most of the time, and is not under test.
Model make_synthetic_model(const Samples& samples) {
    Coefficients coefficients{1, Buffer<double>(samples.rows.width + 1)};
    std::ranges::iota(coefficients.values, 1);
    return assemble_model({&kLinearModel, {.loss = Loss::squared}, {}, samples.features, std::move(coefficients)});
}

void exercise_samples(const Samples& samples, const FuzzInput& parts, const ReadOptions& options) {
    const Dataset data(std::make_shared<Samples>(samples));
    const auto saved = make_scratch_path("saved");
    data.save(saved);
    // A file that was just saved must load.
    read_dataset(saved, {.threads = 1});
    const Model model = Model::from_bytes(make_synthetic_model(samples).to_bytes());
    const auto discard_text = [](std::string_view /*text*/) {};
    model.export_to(ExportFormat::json, discard_text);
    if (parts.scored_rows.empty()) return;

    const Paths scored_paths{write_scratch_file("later", parts.scored_rows)};
    const ReadOptions layout{.skip_bad_rows = options.skip_bad_rows, .header = options.header, .threads = 1};
    capture_error([&] { predict(model, scored_paths, discard_text, {.keep = options.ignore}, layout); });
    capture_error([&] { evaluate(model, scored_paths, layout); });
    capture_error([&] { read_like(data, scored_paths, layout); });
}

bool read_and_exercise(const FuzzInput& parts) {
    ReadOptions options;
    if (!capture_error([&] { options = parse_options(parts); }).empty()) return false;
    const Paths paths{write_scratch_file("rows", parts.rows)};
    const ReadResult whole(paths, {.options = options});
    const ReadResult chunked(paths, {.options = options, .chunk_bytes = 1 + parts.rows.size() / 3});
    if (whole.summary() != chunked.summary()) {
        throw std::logic_error(format_text("whole: {} {}; in chunks: {} {}", whole.summary(), whole.error_message,
                                           chunked.summary(), chunked.error_message));
    }
    if (whole.error_message.empty()) exercise_samples(whole.samples, parts, options);
    return whole.error_message.empty();
}

template <DataFormat Format>
bool run(std::string_view input) {
    const FuzzInput parts(input);
    return looks_like_libsvm(parts.rows) != (Format == DataFormat::table) && read_and_exercise(parts);
}

std::vector<std::string> make_libsvm_seeds() {
    return {
        "\f1 1:1 3:0.5\n-1 2:-12.25e-3 7:1.00000005960464477539\n\f0 1:2 9:1\n1 3:4\n\f2\n0.5\n",
        "skip-bad-rows\f# note\r\nyes qid:4 9:1 0:+2 # why\r\nno\t4294967297:1 18446744073709551615:2\rno 1:x\f2:1\n",
        "fold-case\nskip-lines=1\nencoding=cp1252\ftitle\n\xC9t\xE9 1:1 2:2\n\xE9t\xE9 1:3 2:4\n",
    };
}

std::vector<std::string> make_table_seeds() {
    return {
        ("weight=w\ntext=note\nword-pairs\ncross=c,x\ncross=c,c\nignore=id\f"
         "id,y,x,t,c,note,w\n1,no,1.5e2,1700000001,red,\"a \"\"b\"\",\r\nc\",1\n2,yes, -2 ,1700000004,Red,\u00C9 b,2\n"
         "3,no,NA,,\"a long category\",?,0\n\fc,id,note,t,x,y\nRED,=1,b,5,,1\nnew,2,,,7,2\n"),
        ("label=2\nno-header\nhash-bits=4\ncategorical=3\nskip-bad-rows\f"
         "1\t0\t5\t\"a\n2\t1\t6\t\"b\"\n3\t1\n\f4\t5\tb\n"),
        ("\f\uFEFFsep=;\r\nTitle\r\n\r\ny;a;day;cost;late\r\n"
         "1;1.234,5;2024-01-02;$3;\r\n0;\u22122,5;3 Jan 2024;$4;\r\n"),
        "decimal=.\nseparator=|\nheader\nfold-case\ftarget|a|b\n0.5|1,000|x\n2|\"3\"|X\n\f1|2|3\n",
        "missing=-9\f# note\n\"y\" \"p\"\nr1 1 $5\nr2 0 -9\nr3 1 (2.50)\nTotal 2 2.5\n\fp\n7\n\"\"\n8\n",
        "offset=o\fId::y::o::r\n1::5%::1::NA\n2::7%::2::EU\n\fo::r\n1::NA\n",
        "\fy,a,b\n1,0.123456789012345678,-1E+3\n0,.5,7.\n\fa,b\n1,2\n\f1\n2\n",
    };
}

}  // namespace

Target make_libsvm_target() {
    return {"libsvm", make_libsvm_seeds, run<DataFormat::libsvm>};
}

Target make_table_target() {
    return {"table", make_table_seeds, run<DataFormat::table>};
}

}  // namespace stampede::fuzz
