stockade_layer(PUBLIC static_fmt PRIVATE OpenSSL::Crypto)
