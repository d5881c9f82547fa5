#include "io/read_option_checks.hpp"

#include "base/usage_errors.hpp"

namespace stampede {

void validate_read_options(const ReadOptions& options) {
    check_options(read_option_table(), options);
    reject_options({{"keep_case", options.fold_case && options.keep_case}}, "it contradicts `fold_case`");
    reject_options({{"word_pairs", options.word_pairs && options.text.empty() && !options.like}},
                   "no column is named by `text`");
    reject_options({{"weight_file", options.weight_file && options.weight}}, "`weight` gives the weights");
    reject_options({{"skip_bad_rows", options.weight_file && options.skip_bad_rows}},
                   "the lines of `weight_file` would no longer match the rows");
}

void reject_column_options(const ReadOptions& options, std::string_view reason) {
    reject_options({{"label", options.label.has_value()},
                    {"weight", options.weight.has_value()},
                    {"offset", options.offset.has_value()},
                    {"exposure", options.exposure.has_value()},
                    {"numeric", !options.numeric.empty()},
                    {"ignore", !options.ignore.empty()},
                    {"categorical", !options.categorical.empty()},
                    {"text", !options.text.empty()},
                    {"cross", !options.cross.empty()},
                    {"hash_bits", options.hash_bits.has_value()}},
                   reason);
}

void reject_table_options(const ReadOptions& options, std::string_view reason) {
    reject_column_options(options, reason);
    reject_options({{"separator", options.separator.has_value()},
                    {"missing", !options.missing.empty()},
                    {"decimal", options.decimal.has_value()},
                    {"header", options.header == true}},
                   reason);
}

void reject_text_options(const ReadOptions& options, std::string_view reason) {
    reject_table_options(options, reason);
    reject_options({{"input_format", options.input_format.has_value()},
                    {"encoding", options.encoding.has_value()},
                    {"skip_lines", options.skip_lines.has_value()},
                    {"weight_file", options.weight_file.has_value()},
                    {"fold_case", options.fold_case}},
                   reason);
}

}  // namespace stampede
