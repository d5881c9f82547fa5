#include "command.hpp"
#include "describe.hpp"
#include "report.hpp"
#include "stampede/predict.hpp"

namespace stampede::cli {
namespace {

/// One row per actual class and one column per predicted class. Empty if it would be too wide for a terminal.
List make_confusion_table(const Metrics& metrics) {
    constexpr std::size_t kMaxTableClassCount = 12;
    List table;
    if (metrics.confusion.size() > kMaxTableClassCount) return table;
    for (std::size_t actual = 0; actual < metrics.confusion.size(); ++actual) {
        Record row{{"actual \\ predicted", metrics.classes[actual].name}};
        for (std::size_t predicted = 0; predicted < metrics.confusion.size(); ++predicted) {
            row.push_back({metrics.classes[predicted].name, metrics.confusion[actual][predicted]});
        }
        table.emplace_back(std::move(row));
    }
    return table;
}

class EvalCommand : public Command {
public:
    Syntax make_syntax() override {
        Syntax syntax{.name = "eval",
                      .purpose = "Evaluate a model on labeled rows",
                      .operands = "MODEL DATA...",
                      .min_operand_count = 2,
                      .example = "stampede eval clicks.model test.svm"};
        syntax.bind(Report::make_option_table(), report_);
        syntax.bind(Console::make_option_table(), console_);
        syntax.bind(read_option_table(), read_options_, {"Input", "label", "weight", "weight-file"}, {"memory"});
        syntax.bind(make_reader_threads_table(), read_options_);
        return syntax;
    }

    void run(const Invocation& invocation) override {
        check_outputs({report_.get_path()}, invocation.operands, {read_options_.weight_file});
        const auto model = Model::load(invocation.operands.front());
        const auto metrics = evaluate(model, make_paths(std::span(invocation.operands).subspan(1)),
                                      attach_console(console_, read_options_));
        auto record = describe_metrics(metrics);
        report_.save(invocation, record, [&] {
            auto details = describe_curves(metrics);
            details.push_back({"largest", describe_largest_weights(model)});
            return details;
        });
        if (!metrics.confusion.empty()) {
            record.push_back(
                {"confusion", console_.is_json() ? Value(metrics.confusion) : make_confusion_table(metrics)});
        }
        console_.print_result(record);
    }

private:
    Console console_;
    Report report_;
    ReadOptions read_options_;
};

}  // namespace

std::unique_ptr<Command> make_eval() {
    return std::make_unique<EvalCommand>();
}

}  // namespace stampede::cli
