#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "executor/network.hpp"

namespace stockade::executor::proxy {

/// Replaces secrets with their placeholders in text that comes in pieces. It finds only their exact bytes.
class Scrubber {
public:
    explicit Scrubber(std::vector<const Credential*> credentials) : credentials_{std::move(credentials)} {}

    /// What can be passed on by now. How much is held back does not depend on the secrets' content, and a line that is
    /// complete never is.
    std::string feed(std::string_view piece);

    /// The rest, up to the end of `last_piece`. The next piece starts a new text.
    std::string finish(std::string_view last_piece = {});

private:
    std::string release(std::size_t size);

    std::vector<const Credential*> credentials_;
    std::string held_;
};

}  // namespace stockade::executor::proxy
