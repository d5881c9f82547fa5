#include "command.hpp"
#include "describe.hpp"
#include "files.hpp"
#include "input.hpp"
#include "stampede/error.hpp"

namespace stampede::cli {
namespace {

class ConvertCommand : public Command {
public:
    Syntax make_syntax() override {
        using T = ConvertCommand;
        Syntax syntax{.name = "convert",
                      .purpose = "Write rows in the binary data format, which every command reads without parsing",
                      .operands = "DATA...",
                      .min_operand_count = 1,
                      .example = "stampede convert clicks.svm.gz -o clicks.data",
                      .short_o = "to"};
        syntax.bind(OptionTable<T>{option(&T::output_path_, {"to", "Output", "FILE", "File to save the rows in"}),
                                   option(&T::like_path_,
                                          {"like", "Columns", "MODEL", "Read a table with this model's schema"})},
                    *this);
        syntax.bind(Console::make_option_table(), console_);
        syntax.bind(read_option_table(), read_options_);
        syntax.bind(make_reader_threads_table(), read_options_);
        return syntax;
    }

    void run(const Invocation& invocation) override {
        if (!exclude_standard_output(output_path_)) throw UsageError("convert needs -o FILE");
        check_outputs({output_path_}, invocation.operands, {read_options_.weight_file, like_path_});
        if (like_path_) read_options_.like = Model::load(*like_path_).get_input_schema();
        const auto loaded = load_dataset(invocation.operands, read_options_, console_);
        loaded.data.save(*output_path_);
        auto record = describe_data(loaded.data);
        record.push_back({"load_seconds", loaded.seconds});
        console_.print_result(record);
    }

private:
    Console console_;
    ReadOptions read_options_;
    OptionalPath output_path_;
    OptionalPath like_path_;
};

}  // namespace

std::unique_ptr<Command> make_convert() {
    return std::make_unique<ConvertCommand>();
}

}  // namespace stampede::cli
