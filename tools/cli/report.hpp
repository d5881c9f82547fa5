#pragma once

#include "files.hpp"
#include "syntax.hpp"
#include "value.hpp"

namespace stampede::cli {

/// The page of --report: one file that needs no network. It holds a command's result as JSON, and page/charts.js
/// draws a chart for each key that is present.
class Report {
public:
    static OptionTable<Report> make_option_table();

    [[nodiscard]] const OptionalPath& get_path() const { return path_; }

    /// Does nothing if no report was requested. `details` returns the fields that only the report shows.
    void save(const Invocation& invocation, Record result, const std::function<Record()>& details = {}) const;

private:
    OptionalPath path_;
};

/// page/page.html, with its style and scripts; the build embeds it.
std::string_view get_page_template();

}  // namespace stampede::cli
