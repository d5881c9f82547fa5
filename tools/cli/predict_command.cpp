#include <unistd.h>

#include "command.hpp"
#include "files.hpp"
#include "input.hpp"
#include "stampede/predict.hpp"

namespace stampede::cli {
namespace {

class PredictCommand : public Command {
public:
    Syntax make_syntax() override {
        using T = PredictCommand;
        Syntax syntax{.name = "predict",
                      .purpose = "Write a prediction for each row, in order",
                      .operands = "MODEL DATA...",
                      .min_operand_count = 2,
                      .example = "stampede predict clicks.model new.svm --output probability -o new.csv",
                      .short_o = "to"};
        syntax.bind(OptionTable<T>{option(&T::output_path_, kToOption)}, *this);
        syntax.bind(predict_option_table(), options_);
        syntax.bind(Console::make_option_table(), console_, {"quiet"});
        syntax.bind(read_option_table(), read_options_, {"Input"}, {"memory"});
        syntax.bind(make_reader_threads_table(), read_options_);
        return syntax;
    }

    void run(const Invocation& invocation) override {
        check_outputs({exclude_standard_output(output_path_)}, invocation.operands);
        const auto model = Model::load(invocation.operands.front());
        auto read_options = attach_console(console_, read_options_);
        // The progress bar would overwrite the predictions on the terminal.
        if (!exclude_standard_output(output_path_) && isatty(STDERR_FILENO) != 0) read_options.progress = {};
        write_to(output_path_, [&](const TextSink& sink) {
            predict(model, make_paths(std::span(invocation.operands).subspan(1)), sink, options_, read_options);
        });
        console_.end_progress();
    }

private:
    Console console_;
    PredictOptions options_;
    ReadOptions read_options_;
    OptionalPath output_path_;
};

}  // namespace

std::unique_ptr<Command> make_predict() {
    return std::make_unique<PredictCommand>();
}

}  // namespace stampede::cli
