#include "gate/palette.hpp"

#include <unistd.h>

#include <fmt/core.h>

namespace stockade::gate {

Palette Palette::for_descriptor(int fd, const base::Host& host) {
    const bool is_unwanted = !host.variable("NO_COLOR").value_or("").empty() || host.variable("TERM") == "dumb";
    return Palette{!is_unwanted && ::isatty(fd) == 1};
}

std::string Palette::verdict(rules::Verdict verdict, std::string_view text) const {
    return paint(verdict == rules::Verdict::allow ? "1;32" : verdict == rules::Verdict::ask ? "1;33" : "1;31", text);
}

std::string Palette::paint(std::string_view style, std::string_view text) const {
    return coloured_ ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string{text};
}

}  // namespace stockade::gate
