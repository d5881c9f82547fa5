#include "command.hpp"
#include "describe.hpp"
#include "files.hpp"
#include "stampede/error.hpp"

namespace stampede::cli {
namespace {

class InspectCommand : public Command {
public:
    Syntax make_syntax() override {
        using T = InspectCommand;
        Syntax syntax{.name = "inspect",
                      .purpose = "Show a model's settings and largest weights, or export all weights",
                      .operands = "MODEL",
                      .min_operand_count = 1,
                      .max_operand_count = 1,
                      .example = "stampede inspect clicks.model --format csv -o weights.csv",
                      .short_o = "to"};
        syntax.bind(
            OptionTable<T>{option(&T::output_path_, kToOption),
                           option(&T::top_count_, {"top", "Output", "N", "Number of largest weights to show (20)"}),
                           option(&T::format_, {"format", "Output", "NAME", "Export every weight"}),
                           flag(&T::json_, {"json", "Output", "", "The same as --format json"})},
            *this);
        return syntax;
    }

    void run(const Invocation& invocation) override {
        if (json_ && format_.value_or(ExportFormat::json) != ExportFormat::json) {
            throw UsageError("--json and --format select different formats; remove one");
        }
        if (json_) format_ = ExportFormat::json;
        if (top_count_ && format_) throw UsageError("an export contains every weight; remove --top or --format");
        check_outputs({exclude_standard_output(output_path_)}, invocation.operands);

        const auto model = Model::load(invocation.operands.front());
        write_to(output_path_, [&](const TextSink& sink) {
            if (format_) return model.export_to(*format_, sink);
            auto record = describe_model(model);
            record.push_back(
                {"largest", describe_largest_weights(model, top_count_.value_or(kDefaultLargestWeightCount))});
            sink(to_text(record));
        });
    }

private:
    OptionalPath output_path_;
    std::optional<std::size_t> top_count_;
    std::optional<ExportFormat> format_;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inspect() {
    return std::make_unique<InspectCommand>();
}

}  // namespace stampede::cli
