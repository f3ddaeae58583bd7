#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/tools/git_syntax.hpp"
#include "rules/tools/surroundings.hpp"

namespace stockade::rules::git {

/// The settings that git would use in a directory: the system's, the user's and the repository's.
class Config {
public:
    enum class Direction { fetch, push };

    explicit Config(const Surroundings& around);

    /// As `git -c` does.
    void add(std::string_view key, std::string value);

    [[nodiscard]] const std::vector<ConfigItem>& items() const { return items_; }
    /// The repository's git directory; empty if there is none.
    [[nodiscard]] const std::string& directory() const { return directory_; }
    [[nodiscard]] std::optional<std::string> value(std::string_view key) const;
    [[nodiscard]] bool is_true(std::string_view key) const;
    /// "ssh" or "gpg".
    [[nodiscard]] std::string signer() const { return value("gpg.format") == "ssh" ? "ssh" : "gpg"; }

    /// The remote that is used when none is named.
    [[nodiscard]] std::string default_remote(Direction direction) const;
    [[nodiscard]] std::vector<std::string> remotes() const;
    /// After `insteadOf`. Empty if there is no such remote.
    [[nodiscard]] std::vector<std::string> urls_of(const std::string& remote, Direction direction) const;
    [[nodiscard]] std::string rewritten(const std::string& url, Direction direction) const;

private:
    void find_directory(const Surroundings& around);
    void read(const std::string& path, const Surroundings& around);
    [[nodiscard]] bool includes(std::string_view key, const std::string& home) const;
    [[nodiscard]] std::vector<std::string> values(std::string_view key) const;
    [[nodiscard]] std::optional<std::string> replaced(const std::string& url, std::string_view suffix) const;

    std::vector<ConfigItem> items_;
    std::string directory_, branch_;
    int files_left_ = 32;
};

}  // namespace stockade::rules::git
