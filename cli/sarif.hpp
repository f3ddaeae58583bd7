#pragma once

#include <map>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

#include "cli/check_output.hpp"

namespace stockade::cli {

/// Collects the results for files into one SARIF 2.1.0 log. Files in the workspace are named relative to it.
class SarifLog {
public:
    explicit SarifLog(const engine::Setup& setup);

    void add(const Checked& checked);
    void add_failure(std::string_view path, std::string_view message);

    /// The log, as one line.
    std::string finish() &&;

private:
    [[nodiscard]] boost::json::object artifact_location(std::string_view path) const;
    std::size_t index_of_rule(const std::string& id);
    void notify(std::string_view level, std::string_view message, std::string_view path);

    const engine::Setup& setup_;
    std::map<std::string, std::size_t> rule_indexes_;
    boost::json::array rules_, results_, notifications_;
    bool has_failed_ = false;
};

}  // namespace stockade::cli
