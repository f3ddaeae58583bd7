#pragma once

#include <string>
#include <string_view>

namespace stockade::executor::proxy {

/// What the first bytes that a client sends into a tunnel are.
struct Opening {
    enum class Kind {
        incomplete,  ///< Never said of more than 64 KiB.
        not_tls,
        client_hello,
        malformed,  ///< TLS, but not a ClientHello that can be read in only one way.
    };

    Kind kind = Kind::incomplete;
    std::string server_name;  ///< As sent; empty if there is none.
};

/// A ClientHello may span any number of records.
Opening read_opening(std::string_view bytes);

}  // namespace stockade::executor::proxy
