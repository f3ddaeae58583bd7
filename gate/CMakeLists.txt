stockade_layer(PUBLIC stockade_rules PRIVATE Boost::json)
