#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/host.hpp"

namespace stockade::rules {

/// The plain part of ~/.ssh/config and of the files that it includes: `Host` blocks, without `Match` blocks.
class SshConfig {
public:
    struct Line {
        std::string keyword;  ///< In lower case.
        std::string value;    ///< As written, but for quotes around all of it.
    };

    explicit SshConfig(const base::Host& host);

    [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }
    /// As in ssh, the first value counts. `alias` is in lower case.
    [[nodiscard]] std::optional<std::string> value_for(std::string_view alias, std::string_view keyword) const;

private:
    void read(const std::string& path, const std::string& home, std::string hosts);

    std::vector<Line> lines_;
    int files_left_ = 32;
};

}  // namespace stockade::rules
