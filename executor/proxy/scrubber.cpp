#include "executor/proxy/scrubber.hpp"

#include <algorithm>

namespace stockade::executor::proxy {

std::string Scrubber::feed(std::string_view piece) {
    held_ += piece;
    std::size_t longest = 0;
    for (const Credential* credential : credentials_) longest = std::max(longest, credential->secret.size());
    // A secret is part of a header field, so none spans lines.
    std::size_t size = held_.size();
    while (size > 0 && held_.size() - size + 1 < longest && held_[size - 1] != '\n' && held_[size - 1] != '\r') --size;
    return release(size);
}

std::string Scrubber::finish(std::string_view last_piece) {
    held_ += last_piece;
    return release(held_.size());
}

/// Gives up the first `size` bytes, and the rest of a secret that starts among them.
std::string Scrubber::release(std::size_t size) {
    struct Match {
        std::size_t start;
        const Credential* credential;
    };
    std::vector<Match> matches;
    for (const Credential* credential : credentials_) {
        const std::string& secret = credential->secret;
        if (secret.empty()) continue;
        for (std::size_t at = held_.find(secret); at < size; at = held_.find(secret, at + secret.size())) {
            matches.push_back({at, credential});
        }
    }
    std::ranges::sort(matches, {}, &Match::start);

    std::string clean;
    std::size_t done = 0;
    for (const auto& [start, credential] : matches) {
        if (start >= done) clean.append(held_, done, start - done).append(credential->placeholder);
        done = std::max(done, start + credential->secret.size());
    }
    if (done < size) clean.append(held_, done, size - done);
    held_.erase(0, std::max(done, size));
    return clean;
}

}  // namespace stockade::executor::proxy
