stockade_layer(PUBLIC stockade_engine PRIVATE CLI11::CLI11 Boost::json)
